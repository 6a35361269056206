// Functions that trace another function and transform its graph.
#include <fmt/core.h>

#include "core/ir/differentiate.hpp"
#include "core/ir/print.hpp"
#include "core/ir/recurrence.hpp"
#include "core/ir/simplify.hpp"
#include "core/ir/vectorize.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"
#include "core/lang/operator_call.hpp"
#include "core/lang/trees.hpp"

namespace sx::lang {
namespace {

Value tree_like(Interpreter& interpreter, const Value& model, std::span<const Id> leaves) {
  return with_leaves(interpreter, model, leaves);
}

Value value_and_gradient(Interpreter& interpreter, Values arguments) {
  ir::Ids variables;
  for (const Id x : leaves_of(interpreter, arguments[1], "what `grad` differentiates in")) {
    if (!is_float(interpreter.tensor(x).type().dtype)) {
      throw Error(fmt::format(
          "`grad` differentiates in floats, not in {}; write 2.0 for 2, or use (cast x :f32)",
          show(interpreter.tensor(x))));
    }
    variables.push_back(interpreter.builder().variable(x));
  }

  Value result =
      interpreter.call(arguments[0], std::array{tree_like(interpreter, arguments[1], variables)});
  if (result.is_number()) result = to_tensor(interpreter, result, SX_F32);
  const auto* y = result.get_if<Tensor>();
  if (y == nullptr || y->type().rank != 0 || !is_float(y->type().dtype)) {
    const bool needs_reducing = y != nullptr && y->type().rank != 0;
    throw Error(fmt::format("`grad` needs a function that gives a float scalar, not {}{}",
                            show(result),
                            needs_reducing ? "; reduce it with `sum` or `mean`" : ""));
  }
  ir::Builder& builder = interpreter.builder();
  const ir::Ids gradients =
      ir::differentiate(builder, {y->id}, {builder.full(y->type(), 1)}, variables);
  return interpreter.heap.list({result, tree_like(interpreter, arguments[1], gradients)});
}

// Calls `function` with the index, then with `more`.
Value call_indexed(Interpreter& interpreter, const Trace::Index& index, const Value& function,
                   std::vector<Value> more = {}) {
  struct Nesting {
    std::vector<Trace::Index>& indices;
    ~Nesting() { indices.pop_back(); }
  };
  interpreter.trace.indices.push_back(index);
  const Nesting nesting{interpreter.trace.indices};
  more.insert(more.begin(), interpreter.tensor(index.input));
  return interpreter.call(function, more);
}

Value tabulate(Interpreter& interpreter, Values arguments) {
  const int64_t count = checked({as_size(arguments[0], "each size in the shape")})[0];
  const Id index = interpreter.builder().input({count <= INT32_MAX ? SX_I32 : SX_I64, {}});
  const Value element = call_indexed(interpreter, {index, count}, arguments[1]);
  const ir::Ids leaves = leaves_of(interpreter, element, "what the function gives");
  if (leaves.empty()) reject(element, "what the function gives", "a tensor or a number");
  const ir::Ids tables = ir::vectorize(interpreter.builder(), index, count, leaves);
  for (const Id table : tables) checked(interpreter.tensor(table).type().shape());
  return tree_like(interpreter, element, tables);
}

Value loop(Interpreter& interpreter, Values arguments) {
  ir::Recurrence loop{.turns = checked({as_size(arguments[0], "the number of turns")})[0],
                      .turn = interpreter.builder().input({SX_I64, {}}),
                      .first = leaves_of(interpreter, arguments[1], "the first state")};
  ir::Builder& builder = interpreter.builder();
  for (const Id first : loop.first) loop.carried.push_back(builder.input(builder.type(first)));
  const Value state = tree_like(interpreter, arguments[1], loop.carried);
  const Value given =
      call_indexed(interpreter, {.input = loop.turn, .count = loop.turns, .is_turn = true},
                   arguments[2], {state});
  if (given.list() == nullptr || given.list()->items.size() != 2) {
    reject(given, "what the step gives", "[next-state output], where the output may be nil");
  }

  const Value& next = given.list()->items[0];
  const Value& output = given.list()->items[1];
  loop.next = leaves_of(interpreter, next, "the next state");
  loop.each = leaves_of(interpreter, output, "the step's output");
  const auto type_of = [&](Id id) { return builder.type(id); };
  if (!std::ranges::equal(loop.first, loop.next, {}, type_of, type_of)) {
    Diagnostic error(
        "the state must keep its shape and dtype from step to step; start it as the step gives it");
    error.rows = {{"first", show(state)}, {"next", show(next)}};
    throw error;
  }
  const ir::Ids results = ir::close_loop(interpreter.builder(), loop);
  return tree_like(interpreter, interpreter.heap.list({state, output}), results);
}

Value graph(Interpreter& interpreter, Values arguments) {
  const Trace& trace = interpreter.trace;
  const ir::Ids outputs = leaves_of(interpreter, arguments[0], "what has a graph");
  const ir::Ids inputs = trace.builder.inputs_of(outputs);
  std::vector<std::string> names;
  for (const Id input : inputs) {
    names.emplace_back(input == trace.seed                    ? "seed"
                       : input == trace.step                  ? "step"
                       : trace.parameters.contains(input)     ? "parameter"
                       : input == trace.total_steps           ? "total-steps"
                       : trace.late_constants.contains(input) ? "stream"
                                                              : "argument");
  }
  const ir::Graph whole = ir::simplify(*trace.builder.extract(inputs, outputs));
  std::string text = (as_bool(arguments[1], ":dot") ? ir::to_dot : ir::to_text)(*whole, names);
  interpreter.heap.spend(whole->node_count);
  text.pop_back();  // whatever prints it ends the line
  return String{intern(text)};
}

}  // namespace

std::span<const Builtin> transform_builtins() {
  static constexpr Builtin table[] = {
      {"(%call-operator name arguments forward backward)", "See `defop`.", call_operator},
      {"(%value-and-gradient function x)", "See `value-and-grad`.", value_and_gradient},
      {"(%tabulate count function)", "`tabulate` over one axis.", tabulate},
      {"(%loop turns first step)", "`scan` over the turns themselves, which come first.", loop},
      {"(%graph value dot)", "See `graph`.", graph}};
  return table;
}

}  // namespace sx::lang
