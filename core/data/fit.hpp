// Makes stored records into a field's: converted, and padded or truncated if the field says so.
#pragma once

#include "core/data/convert.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// Why a record of this shape cannot be the field's, or "" if it can.
std::string shape_problem(const FieldSpec& field, std::span<const int64_t> shape);

// Appends `count` records of `width` elements each, and stops before the first that does not fit:
// the position of the misfit is that record's. With `as_tokens` they keep their width.
std::optional<Misfit> append(const FieldSpec& field, bool as_tokens, sx_storage storage,
                             const void* elements, int64_t count, int64_t width,
                             std::vector<std::byte>& column);

// "70000 does not fit :u8"
std::string to_string(const Misfit& misfit, const FieldSpec& field);

}  // namespace sx::data
