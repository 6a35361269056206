// The text of one kernel, and the generator of each kind.
#pragma once

#include <fmt/core.h>

#include <functional>

#include "backends/common/kernel.hpp"

namespace sx::cuda {

inline constexpr int warp_size = 32;

struct Grid {
  int64_t blocks, threads;
};

// How the plan launches a kernel.
struct Usage {
  int arguments = 0;
  int copies = 1;              // the most sets of arguments in one launch, along the grid's y
  bool changes_state = false;  // and so must do nothing after a fault
};

struct Source {
  std::string name, code;  // the code follows the prelude
  Grid grid;
  Usage usage;
};

Source generate(const backend::Kernel& kernel, const Usage& usage);

class Writer {
 public:
  explicit Writer(const backend::Kernel& to_write) : kernel(to_write) {}

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text_.append(indent_, ' ').append(fmt::format(format, std::forward<Values>(values)...)) += '\n';
  }

  // `header { body }`
  void block(const std::string& header, const std::function<void()>& body);

  // The name of an argument's buffer.
  std::string pointer(int argument, sx_dtype dtype);

  int64_t extent(backend::ExprId axis) const { return kernel.extents.at(axis); }
  sx_dtype dtype(backend::ExprId id) const { return kernel.exprs[id].dtype; }
  const char* type_along(backend::ExprId axis) const {
    return extent(axis) > INT32_MAX ? "u64" : "u32";
  }

  Source finish(const Grid& grid, const Usage& usage);

  const backend::Kernel& kernel;

 private:
  std::string text_;
  size_t indent_ = 2;
  std::map<int, sx_dtype> pointers_;
};

Grid write(Writer& writer, const backend::Sweep& sweep);
Grid write(Writer& writer, const backend::Scatter& scatter);
Grid write(Writer& writer, const backend::Cumsum& cumsum);
Grid write(Writer& writer, const backend::Check& check);

}  // namespace sx::cuda
