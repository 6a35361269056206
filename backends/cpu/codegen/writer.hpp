// What the generator of each kind of kernel works with.
#pragma once

#include <bit>
#include <utility>

#include "backends/cpu/codegen/scope.hpp"
#include "backends/cpu/machine.hpp"

namespace sx::cpu {

// A kernel runs as independent tasks. `scratch` belongs to the thread, and starts with an i64 that
// is -1 at the thread's first task of each launch.
using KernelFunction = void(void* const* arguments, int64_t task, void* scratch);

class Writer {
 public:
  Writer(const backend::Kernel& to_write, const Machine& target, Modules& all_modules)
      : kernel(to_write),
        machine(target),
        modules(all_modules),
        scope(function, kernel.exprs, function.parameter(0)) {}

  const Value& task() const { return function.parameter(1); }
  int64_t extent(ExprId axis) const { return kernel.extents.at(axis); }
  Range all(ExprId axis) const { return Range::all(extent(axis)); }

  // No wider than the axis needs.
  int lanes_along(ExprId axis) const {
    return int(std::bit_ceil(uint64_t(std::min<int64_t>(extent(axis), machine.lanes))));
  }

  // Up to `most` vectors side by side, where the range and the indices let them move as one. That
  // overlaps their chains of arithmetic, and shares the cost of finding their address.
  int wide_lanes(ExprId axis, const Range& range, int most) const {
    using enum backend::Kind;
    int64_t lanes = std::gcd(range.unit, int64_t{most} * machine.lanes);
    if (range.extent < 8 * lanes) lanes = std::gcd(lanes, range.extent);
    for (const backend::Expr& expr : kernel.exprs) {
      const bool wraps = expr.kind == remainder || expr.kind == bounded;
      if (wraps && stride_along(kernel.exprs, expr.index, axis) == 1)
        lanes = std::gcd(lanes, expr.extent);
    }
    return std::max(lanes_along(axis), int(lanes));
  }

  Value allocate_floats(int64_t count) {
    const int64_t start =
        std::exchange(scratch_floats, scratch_floats + backend::round_up(count, cache_line));
    return function.parameter(2) + start;
  }

  // Runs `fill` unless this thread's last task of the launch ran it for the same `key`.
  void unless_in_scratch(const Value& key, const std::function<void()>& fill) {
    function.when(!equal(function.load(Scalar::i64, function.parameter(2)), key), [&] {
      fill();
      function.store(key, function.parameter(2));
    });
  }

  static constexpr int cache_line = 16;  // floats

  const backend::Kernel& kernel;
  const Machine& machine;
  Modules& modules;
  Function function{{Scalar::ptr, Scalar::i64, Scalar::ptr}};
  Scope scope;
  int64_t scratch_floats = cache_line;
};

// Each returns the number of tasks.
int64_t write(Writer& writer, const backend::Sweep& sweep);
int64_t write(Writer& writer, const backend::Scatter& scatter);
int64_t write(Writer& writer, const backend::Cumsum& cumsum);
int64_t write(Writer& writer, const backend::Check& check);
int64_t write(Writer& writer, const backend::Attention& attention);

}  // namespace sx::cpu
