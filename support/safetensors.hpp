// The safetensors format: https://github.com/huggingface/safetensors#format
#pragma once

#include <map>
#include <sexpgpu/encoding.hpp>

namespace sx::support {

using Metadata = std::map<std::string, std::string>;

struct StoredTensor {
  std::string name;
  sx_array array;
};

// The tensors in the bytes of a whole file, sorted by name and pointing into those bytes. Throws a
// std::runtime_error unless everything that the header declares is there.
std::vector<StoredTensor> parse_safetensors(std::string_view file, Metadata* metadata = nullptr);

// What comes before the elements of `tensors`, which are to follow in this order.
std::string safetensors_header(const std::vector<std::pair<std::string, Type>>& tensors,
                               const Metadata& metadata = {});

}  // namespace sx::support
