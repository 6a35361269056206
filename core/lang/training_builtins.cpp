// Parameters, state, random draws, and what a run knows about itself.

#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::lang {
namespace {

template <bool is_buffer>
Value parameter(Interpreter& interpreter, Values arguments) {
  if (!interpreter.trace.indices.empty()) {
    throw Error("a parameter cannot be made inside `scan` or `tabulate`; make it once, outside");
  }
  const Tensor first = to_tensor(interpreter, arguments[0], SX_F32);
  const Id input = interpreter.builder().input(first.type());
  interpreter.trace.parameters[input] = {input, first.id, nullptr, is_buffer};
  return interpreter.tensor(input);
}

Value update_buffer(Interpreter& interpreter, Values arguments) {
  Trace& trace = interpreter.trace;
  const Tensor buffer = as_tensor(arguments[0], "what is updated");
  if (!trace.parameters.contains(buffer.id) || !trace.parameters.at(buffer.id).is_buffer) {
    reject(buffer, "what is updated", "made by `buffer`");
  }
  if (trace.phase() != Trace::Phase::training) {
    throw Error("a buffer changes only in training; put this inside (when (training?) ...)");
  }
  if (!trace.indices.empty()) {
    throw Error("a buffer cannot change inside `scan` or `tabulate`; update it from their result");
  }
  const Value old =
      interpreter.tensor(trace.updated_buffers.try_emplace(buffer.id, buffer.id).first->second);
  const Tensor next = to_tensor(interpreter, interpreter.call(arguments[1], {&old, 1}), SX_F32);
  if (next.type() != buffer.type()) reject(next, "the buffer's next value", show(buffer));
  trace.updated_buffers[buffer.id] = interpreter.builder().pointwise(SX_STOP_GRADIENT, {next.id});
  return interpreter.tensor(trace.updated_buffers[buffer.id]);
}

Value state(Interpreter& interpreter, Values arguments) {
  Trace& trace = interpreter.trace;
  if (trace.phase() != Trace::Phase::update)
    throw Error("`state` belongs in an optimizer's update");
  const Name name = as_keyword(arguments[0], "a state's name").name;
  for (const Trace::State& known : trace.optimizer_states) {
    if (known.name == name) return interpreter.tensor(known.input);
  }
  const Tensor first = to_tensor(interpreter, arguments[1], SX_F32);
  const Id input = interpreter.builder().input(first.type());
  trace.optimizer_states.push_back({input, first.id, name});
  return interpreter.tensor(input);
}

Value step_mean(Interpreter& interpreter, Values arguments) {
  const Id x = to_tensor(interpreter, arguments[0], SX_F32).id;
  if (interpreter.trace.phase() == Trace::Phase::definitions) return interpreter.tensor(x);
  if (!interpreter.trace.indices.empty()) {
    throw Error(
        "a masked mean counts over the whole step, so it cannot be inside `scan` or `tabulate`; "
        "take it of their result, or divide a sum by your own count");
  }
  ir::Builder& builder = interpreter.builder();
  ir::Ids& means = interpreter.trace.step_means;
  for (const Id known : means) {
    if (builder.node(known).operands[0] == x) return interpreter.tensor(known);
  }
  return interpreter.tensor(means.emplace_back(builder.variable(x)));
}

Value random_bits(Interpreter& interpreter, Values arguments) {
  const Shape shape = as_shape(arguments[0], "the shape");
  interpreter.trace.builder.set_origin(interpreter.origin());
  return interpreter.tensor(interpreter.trace.draw(shape));
}

Value is_training(Interpreter& interpreter, Values) {
  const Trace::Phase phase = interpreter.trace.phase();
  return phase == Trace::Phase::training || phase == Trace::Phase::update;
}

Value current_step(Interpreter& interpreter, Values) {
  return interpreter.tensor(interpreter.trace.step);
}

Value total_steps(Interpreter& interpreter, Values) {
  const Trace& trace = interpreter.trace;
  if (trace.phase() == Trace::Phase::definitions) return interpreter.tensor(trace.total_steps);
  return trace.late_constants.at(trace.total_steps);
}

}  // namespace

std::span<const Builtin> training_builtins() {
  static constexpr Builtin table[] = {
      {"(parameter first-value)", "An f32 tensor that training changes.", parameter<false>},
      {"(buffer first-value)",
       "Like `parameter`, but it is changed by `update-buffer`, and not by the optimizer.",
       parameter<true>},
      {"(update-buffer buffer function)",
       "In training, makes (function latest-value) the buffer's value for the next microbatch, "
       "and\ngives it.",
       update_buffer},
      {"(state name first-value)",
       "In an optimizer's update: what the last step returned under the keyword `name`.", state},
      {"(%step-mean count)", "The mean of a scalar over the step's microbatches.", step_mean},
      {"(random-bits shape)", "A new i64 tensor, uniform from 0 to 2^63 - 1.", random_bits},
      {"(training?)", "Whether this code is being traced for a training step.", is_training},
      {"(current-step)", "The step, from 1, as an i64 scalar.", current_step},
      {"(total-steps)", "`defrun`'s :steps; at the top level, as an i64 scalar.", total_steps}};
  return table;
}

}  // namespace sx::lang
