// Runs a graph node by node.
#pragma once

#include <optional>

#include "backends/interp/plan.hpp"
#include "backends/interp/tensor.hpp"

namespace sx::interp {

class Interpreter {
 public:
  // Fills in `fault` unless it has a node already, and adds to `timings` unless that is null.
  Interpreter(sx_fault& fault, Timings* timings) : fault_(fault), timings_(timings) {}

  Tensors run(const sx_graph& graph, Tensors inputs);

 private:
  Tensors run_node(const sx_graph& graph, const sx_node& node, const Tensors& arguments);
  Tensors run_loop(const sx_node& loop, Tensors arguments);
  void check(const sx_node& node, const Elements& values, const Elements& ok);

  sx_fault& fault_;
  Timings* timings_;
  std::optional<int64_t> outermost_turn_;
};

}  // namespace sx::interp
