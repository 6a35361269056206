// Guards for reading JSON that may be damaged. Each failure is a nlohmann::json::exception.
#pragma once

#include <nlohmann/json.hpp>
#include <utility>

namespace sx::support {

// The library copies, compares and prints by recursion, so deep nesting would overflow the stack.
inline bool nests_too_deep(std::string_view text) {
  constexpr int deepest = 100;
  int64_t depth = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size() && depth <= deepest; ++i) {
    if (text[i] == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      i += size_t(text[i] == '\\');
    } else {
      depth += int(text[i] == '[' || text[i] == '{') - int(text[i] == ']' || text[i] == '}');
    }
  }
  return depth > deepest;
}

// Unless it may throw, a failure gives a value that is_discarded().
template <class Json = nlohmann::json>
Json parse_json(std::string_view text, bool may_throw = true) {
  if (!nests_too_deep(text)) return Json::parse(text, nullptr, may_throw);
  if (may_throw) throw Json::other_error::create(501, "the nesting is too deep", nullptr);
  return Json::value_t::discarded;
}

// The library's own conversion takes any number, and wraps it, rounds it or worse.
template <class Integer = int64_t, class Json>
Integer integer_in(const Json& json) {
  const bool fits =
      json.is_number_unsigned()
          ? std::in_range<Integer>(json.template get<uint64_t>())
          : json.is_number_integer() && std::in_range<Integer>(json.template get<int64_t>());
  if (!fits) throw Json::type_error::create(302, json.dump() + " is not a fitting integer", &json);
  return json.template get<Integer>();
}

template <class Json>
int64_t count_in(const Json& json) {
  integer_in<uint64_t>(json);  // refuses one below zero
  return integer_in(json);
}

}  // namespace sx::support
