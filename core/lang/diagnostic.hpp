// Errors as the user reads them.
#pragma once

#include <vector>

#include "core/base/error.hpp"

namespace sx::lang {

// An error with more to say than one line.
struct Diagnostic : Error {
  struct Row {
    std::string name;
    std::string value;
  };
  struct Note {
    std::string text;
    const sx_origin* origin = nullptr;
  };

  using Error::Error;
  std::vector<Row> rows;  // a table under the excerpt
  std::vector<Note> notes;
};

// "file:line:column" of the innermost form in the user's own files.
std::string position_of(const sx_origin& origin);

// The whole message, with its excerpt, caret and notes, ending in a newline.
std::string render(const Error& error, bool colour);

}  // namespace sx::lang
