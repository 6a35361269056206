// Sources side by side.
#pragma once

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// Field i is the one field of source i. They must have as many records, and never reorder.
SourcePointer side_by_side(std::vector<SourcePointer> sources, std::vector<FieldSpec> fields,
                           const sx_origin* origin);

}  // namespace sx::data
