// How a checkpoint shows that it is whole.
#pragma once

#include "support/file.hpp"
#include "support/safetensors.hpp"

namespace sx::weights {

// The last tensor: a Digest of the header, then of each other tensor in turn. So it can be written
// without going back.
inline constexpr const char* checksum_name = "__checksum__";
inline constexpr size_t checksum_bytes = sizeof(uint64_t);

// Throws a std::runtime_error unless it matches. `tensors` are all those of the file.
void verify_checksum(const support::MappedFile& file, std::vector<support::StoredTensor> tensors);

std::string_view bytes_of(const sx_array& array);

}  // namespace sx::weights
