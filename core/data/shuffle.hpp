// A source in an order that `reorder` picks.
#pragma once

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

inline constexpr int64_t shuffle_buffer_bytes = int64_t{256} << 20;

// Permutes all the records of a source that can seek. Of a stream, it permutes the files, then each
// stretch of records that fills the buffer.
SourcePointer shuffled(SourcePointer source, const std::vector<FieldSpec>& fields,
                       int64_t buffer_bytes = shuffle_buffer_bytes);

}  // namespace sx::data
