#include "backends/interp/interpreter.hpp"

#include <chrono>

#include "backends/interp/primitives.hpp"

namespace sx::interp {

Tensors Interpreter::run(const sx_graph& graph, Tensors inputs) {
  std::vector<Tensors> results(graph.node_count);
  const auto values_of = [&](std::span<const Id> ids) {
    Tensors values;
    for (const Id id : ids) values.push_back(results[id][0]);
    return values;
  };
  const auto expired = expiries(graph);
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (node.op == SX_INPUT) {
      results[id] = {std::move(inputs[id])};
    } else if (node.op == SX_RESULT) {
      results[id] = {results[node.operands[0]][node.attributes[0]]};
    } else {
      const auto start = std::chrono::steady_clock::now();
      results[id] = run_node(graph, node, values_of(operands(node)));
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      if (timings_ != nullptr) (*timings_)[&node] += taken.count();
    }
    for (const Id gone : expired[id]) results[gone].clear();
  }
  return values_of(outputs(graph));
}

Tensors Interpreter::run_node(const sx_graph& graph, const sx_node& node,
                              const Tensors& arguments) {
  switch (node.op) {
    case SX_COMPOSITE: return run(*node.subgraphs[0], arguments);
    case SX_LOOP: return run_loop(node, arguments);
    case SX_CHECK: check(node, *arguments[0], *arguments[1]); return {arguments[0]};
    default: return {make_tensor(compute(graph, node, arguments))};
  }
}

Tensors Interpreter::run_loop(const sx_node& loop, Tensors arguments) {
  const sx_graph& body = *loop.subgraphs[0];
  const int64_t turns = loop.attributes[0], carried = loop.attributes[1];
  const bool is_outermost = !outermost_turn_;
  std::vector<Elements> stacks(body.output_count - carried);
  for (int64_t turn = 0; turn < turns; ++turn) {
    if (is_outermost) outermost_turn_ = turn;
    Tensors inputs{make_tensor({turn})};
    inputs.insert(inputs.end(), arguments.begin(), arguments.end());
    const Tensors results = run(body, std::move(inputs));
    std::copy_n(results.begin(), carried, arguments.begin());
    for (size_t i = 0; i < stacks.size(); ++i) {
      const Elements& each = *results[carried + i];
      stacks[i].reserve(turns * each.size());
      stacks[i].insert(stacks[i].end(), each.begin(), each.end());
    }
  }
  if (is_outermost) outermost_turn_.reset();
  arguments.resize(carried);
  for (Elements& stack : stacks) arguments.push_back(make_tensor(std::move(stack)));
  return arguments;
}

void Interpreter::check(const sx_node& node, const Elements& values, const Elements& ok) {
  const auto failure = std::ranges::find(ok, 0);
  if (failure == ok.end() || fault_.node != nullptr) return;
  fault_.node = &node;
  fault_.turn = outermost_turn_.value_or(0);
  fault_.position = failure - ok.begin();
  fault_.value = to_number(values[fault_.position], node.type.dtype);
}

}  // namespace sx::interp
