// Takes values apart. Each throws "<what> must be ..., not <value>" for a value of another kind.
#pragma once

#include "core/lang/value.hpp"

namespace sx::lang {

[[noreturn]] void reject(const Value& value, std::string_view what, std::string_view wanted);

bool as_bool(const Value& value, std::string_view what);  // nil is false
int64_t as_integer(const Value& value, std::string_view what);
int64_t as_size(const Value& value, std::string_view what);  // at least 1
double as_number(const Value& value, std::string_view what);
const std::string& as_string(const Value& value, std::string_view what);
Symbol as_symbol(const Value& value, std::string_view what);
Keyword as_keyword(const Value& value, std::string_view what);
Values as_list(const Value& value, std::string_view what);
Values as_pairs(const Value& value, std::string_view what);  // keywords, each with a value
Tensor as_tensor(const Value& value, std::string_view what);
sx_dtype as_dtype(const Value& value, std::string_view what);
Shape as_shape(const Value& value, std::string_view what);
const Record& as_record(const Value& value, std::string_view what, std::string_view kind);

// A list's items, or any other value alone.
Values one_or_many(const Value& value);

// An axis of `type`, which may be counted from the end.
int as_axis(const Value& value, const Type& type);

// Throws if no tensor may have this shape.
Shape checked(Shape shape);

// To other languages this is false, so libraries and --set refuse it in place of a boolean.
bool is_zero(const Value& value);

// The truth of a test: all but false and nil are true, and a tensor is an error.
bool is_true(const Value& value);

}  // namespace sx::lang
