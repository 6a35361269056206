#include "core/lang/expect.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/lang/limits.hpp"

namespace sx::lang {
namespace {

template <class Kind>
const Kind& as(const Value& value, std::string_view what, std::string_view wanted) {
  if (!value.is<Kind>()) reject(value, what, wanted);
  return *value.get_if<Kind>();
}

// Floats such as 1e4 count, as long as they are exact.
bool is_whole(const Value& value) {
  const auto* number = value.get_if<double>();
  return value.is<int64_t>() ||
         (number != nullptr && std::abs(*number) < 0x1p53 && *number == std::floor(*number));
}

}  // namespace

void reject(const Value& value, std::string_view what, std::string_view wanted) {
  const bool could_be_tensor =
      wanted.starts_with("a tensor") && value.list() != nullptr && !value.is_nil();
  throw Error(fmt::format("{} must be {}, not {}{}", what, wanted, show(value),
                          could_be_tensor ? "; `tensor` or `stack` makes one of a list" : ""));
}

bool as_bool(const Value& value, std::string_view what) {
  return !value.is_nil() && as<bool>(value, what, "true or false");
}

int64_t as_integer(const Value& value, std::string_view what) {
  if (value.is<Tensor>()) {
    throw Error(
        fmt::format("{} must be known before the run, so it cannot be a tensor, {}; to index by a "
                    "tensor, use `at` or `gather`",
                    what, show(value)));
  }
  if (!is_whole(value)) reject(value, what, "an integer");
  return value.is<int64_t>() ? *value.get_if<int64_t>() : int64_t(*value.get_if<double>());
}

int64_t as_size(const Value& value, std::string_view what) {
  if (!is_whole(value) || as_integer(value, what) < 1) reject(value, what, "a positive integer");
  return as_integer(value, what);
}

double as_number(const Value& value, std::string_view what) {
  if (const auto* integer = value.get_if<int64_t>()) return double(*integer);
  return as<double>(value, what, "a number");
}

const std::string& as_string(const Value& value, std::string_view what) {
  return *as<String>(value, what, "a string").text;
}

Symbol as_symbol(const Value& value, std::string_view what) {
  return as<Symbol>(value, what, "a name");
}

Keyword as_keyword(const Value& value, std::string_view what) {
  return as<Keyword>(value, what, "a keyword");
}

Values as_list(const Value& value, std::string_view what) {
  if (value.is<Tensor>()) {
    throw Error(
        fmt::format("{} must be a list, not {}; for a tensor, see `shape`, `at` and `unstack`",
                    what, show(value)));
  }
  return as<const List*>(value, what, "a list")->items;
}

Values as_pairs(const Value& value, std::string_view what) {
  constexpr std::string_view wanted = "a list of keywords, each followed by its value";
  const Values items = as<const List*>(value, what, wanted)->items;
  for (size_t i = 0; i < items.size(); i += 2) {
    if (!items[i].is<Keyword>() || i + 1 == items.size()) reject(value, what, wanted);
    if (find_value(items.first(i), items[i]) != nullptr) {
      throw Error(fmt::format("{} has {} twice", what, show(items[i])));
    }
  }
  return items;
}

Tensor as_tensor(const Value& value, std::string_view what) {
  return as<Tensor>(value, what, "a tensor");
}

sx_dtype as_dtype(const Value& value, std::string_view what) {
  if (const auto* keyword = value.get_if<Keyword>()) {
    const auto* found = std::ranges::find(dtype_names, *keyword->name);
    if (found != dtype_names.end()) return sx_dtype(found - dtype_names.begin());
  }
  reject(value, what, ":f32, :bf16, :i32, :i64, :u8 or :bool");
}

Shape as_shape(const Value& value, std::string_view what) {
  Shape shape;
  for (const Value& size : as<const List*>(value, what, "a list of sizes, such as [2 3]")->items) {
    shape.push_back(as_size(size, fmt::format("each size in {}", what)));
  }
  return checked(shape);
}

const Record& as_record(const Value& value, std::string_view what, std::string_view kind) {
  if (value.record() == nullptr || *value.record()->kind != kind) {
    const bool vowel = std::string_view("aeiou").find(kind.front()) != std::string_view::npos;
    reject(value, what, fmt::format("{} {}", vowel ? "an" : "a", kind));
  }
  return *value.record();
}

Values one_or_many(const Value& value) {
  return value.list() != nullptr ? Values(value.list()->items) : Values(&value, 1);
}

int as_axis(const Value& value, const Type& type) {
  const int64_t axis = as_integer(value, "an axis");
  if (axis < -type.rank || axis >= type.rank) {
    throw Error(fmt::format("{} has no axis {}", to_string(type), axis));
  }
  return int(axis < 0 ? axis + type.rank : axis);
}

Shape checked(Shape shape) {
  if (shape.size() > SX_MAX_RANK) {
    throw Error(fmt::format("a tensor has at most {} axes, not {}", SX_MAX_RANK, shape.size()));
  }
  double count = 1;
  for (const int64_t size : shape) count *= double(size);
  if (count > double(limits::elements)) {
    throw Error(fmt::format("a tensor of shape {} is too large: the limit is 2^{} elements",
                            to_string(shape), std::countr_zero(uint64_t{limits::elements})));
  }
  return shape;
}

bool is_zero(const Value& value) { return same_atom(value, int64_t{0}) || same_atom(value, 0.0); }

bool is_true(const Value& value) {
  if (value.is<Tensor>()) {
    throw Error(
        fmt::format("a tensor ({}) has no value until the run, so it cannot be a test; use `where` "
                    "for `if`, and `logical-and` for `and`",
                    show(value)));
  }
  return value.is<bool>() ? *value.get_if<bool>() : !value.is_nil();
}

}  // namespace sx::lang
