#include "core/repl/tensor_text.hpp"

#include <fmt/core.h>

namespace sx::repl {
namespace {

constexpr size_t widest_line = 80;

std::string element_text(Element element, sx_dtype dtype) {
  if (dtype == SX_BOOL) return element != 0 ? "true" : "false";
  if (!is_float(dtype)) return std::to_string(element);
  const auto number = float(to_real(element));
  if (std::isnan(number)) return "nan";
  // Simplification does not keep the sign of a zero, so none is shown.
  return fmt::format(fmt::runtime(dtype == SX_BF16 ? "{:.4g}" : "{}"), number + 0.0F);
}

struct Writer {
  const Excerpt& excerpt;
  bool in_rows;
  std::string text;
  size_t next = 0;

  void write(size_t axis) {
    if (axis == excerpt.shape.size()) {
      text += element_text(excerpt.elements[next++], excerpt.type.dtype);
      return;
    }
    const int64_t count = excerpt.shape[axis];
    const bool breaks = in_rows && axis + 1 < excerpt.shape.size();
    const std::string gap = breaks ? '\n' + std::string(axis + 1, ' ') : " ";
    text += '[';
    for (int64_t i = 0; i < count; ++i) {
      if (i > 0) text += gap;
      if (count < excerpt.type.dims[axis] && i == count / 2) text += "..." + gap;
      write(axis + 1);
    }
    text += ']';
  }
};

}  // namespace

std::string to_text(const Excerpt& excerpt, bool in_rows) {
  const auto written = [&](bool with_breaks) {
    Writer writer{excerpt, with_breaks, to_string(excerpt.type) + (with_breaks ? '\n' : ' ')};
    writer.write(0);
    return std::move(writer.text);
  };
  const std::string line = written(false);
  return in_rows && line.size() > widest_line ? written(true) : line;
}

}  // namespace sx::repl
