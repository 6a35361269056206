// Turns text into forms that know where they were written.
#pragma once

#include "core/base/error.hpp"
#include "core/lang/heap.hpp"

namespace sx::lang {

// What a string writes as a backslash and the letter in the same place.
constexpr std::string_view escaped_characters = "\n\t\"\\";
constexpr std::string_view escape_letters = "nt\"\\";

// The text ends inside a form, so more text could put it right.
struct UnfinishedForm : Error {
  using Error::Error;
};

// `source` must be one that keep() returned.
std::vector<Value> read(const Source& source, Heap& heap);

}  // namespace sx::lang
