// A tensor's elements as text.
#pragma once

#include <sexpgpu/element.hpp>

namespace sx::repl {

// The elements that are shown of a tensor: all, or along some axes only those at the two ends.
struct Excerpt {
  Type type;    // of the whole
  Shape shape;  // of what is shown
  std::vector<Element> elements;
};

// "f32[2 2] [[1 2] [3 4]]". With `in_rows`, a long one has a line for each row.
std::string to_text(const Excerpt& excerpt, bool in_rows);

}  // namespace sx::repl
