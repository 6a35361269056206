#include "backends/cuda/codegen/writer.hpp"

#include <utility>

#include "backends/common/cache.hpp"
#include "backends/cuda/codegen/operations.hpp"

namespace sx::cuda {

void Writer::block(const std::string& header, const std::function<void()>& body) {
  line("{}{}{{", header, header.empty() ? "" : " ");
  indent_ += 2;
  body();
  indent_ -= 2;
  line("}}");
}

std::string Writer::pointer(int argument, sx_dtype dtype) {
  pointers_[argument] = dtype;
  return fmt::format("p{}", argument);
}

// No pointer is __restrict__, since a kernel may write over what it reads. Asking for only one
// block at a time keeps the compiler from spilling registers to fit more.
Source Writer::finish(const Grid& grid, const Usage& usage) {
  const std::string body = std::exchange(text_, {});
  if (usage.changes_state) line("if (arguments.fault->node) return;");
  const std::string first =
      usage.copies > 1 ? fmt::format("blockIdx.y * {} + ", usage.arguments) : "";
  for (const auto& [argument, dtype] : pointers_)
    line("{0}* const p{1} = ({0}*)arguments.buffers[{2}{1}];", memory_type(dtype), argument, first);
  const std::string rest =
      fmt::format("(const __grid_constant__ Arguments<{}> arguments) {{\n{}{}}}\n",
                  usage.arguments * usage.copies, text_, body);
  const std::string head =
      fmt::format("// A grid of {} by {}\nextern \"C\" __global__ void __launch_bounds__({}, 1)\n",
                  grid.blocks, usage.copies, grid.threads);
  const std::string name = "kernel_" + backend::digest(head + rest).substr(0, 16);
  return {name, head + name + rest, grid, usage};
}

Source generate(const backend::Kernel& kernel, const Usage& usage) {
  Writer writer(kernel);
  const auto write_work = [&](const auto& work) -> Grid {
    if constexpr (requires { write(writer, work); }) return write(writer, work);
    throw std::logic_error("a library's kernel has no source");
  };
  return writer.finish(std::visit(write_work, kernel.work), usage);
}

}  // namespace sx::cuda
