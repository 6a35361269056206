// The fields of the records that the prelude makes.
#pragma once

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/lang/expect.hpp"

namespace sx::experiment {

// Reads one record, and blames the form that made it.
class Fields {
 public:
  explicit Fields(const lang::Record& record) : record_(record) {}

  bool has(std::string_view name) const {
    return !record_[name].is_nil() && !lang::same_atom(record_[name], false);
  }

  // The field, through one of expect.hpp's functions. It may be nil.
  template <class Convert>
  auto read(std::string_view name, const Convert& convert) const {
    try {
      return convert(record_[name], fmt::format(":{}", name));
    } catch (Error& error) {
      if (error.origin == nullptr) error.origin = record_.origin;
      throw;
    }
  }

  template <class Convert>
  auto require(std::string_view name, const Convert& convert) const {
    if (record_[name].is_nil()) fail(fmt::format(":{} is missing", name));
    return read(name, convert);
  }

  // Where the paths in the record start.
  std::filesystem::path folder() const {
    return lang::source_of(*user_origin(record_.origin))->folder;
  }

  [[noreturn]] void fail(const std::string& message) const { throw Error(message, record_.origin); }

 private:
  const lang::Record& record_;
};

// Converts a list of values, or one alone.
template <class Convert>
auto each(Convert convert) {
  return [=](const lang::Value& value, std::string_view what) {
    std::vector<std::decay_t<decltype(convert(value, what))>> items;
    for (const lang::Value& item : lang::one_or_many(value)) {
      items.push_back(convert(item, fmt::format("each of {}", what)));
    }
    return items;
  };
}

}  // namespace sx::experiment
