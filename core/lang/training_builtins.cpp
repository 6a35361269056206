// Operators with their own gradient, state, and what a run knows about itself.
#include <fmt/core.h>

#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::lang {
namespace {

// "sexpgpu/nn:attention". No module's name starts with a dot, so a user's file cannot pose as one.
std::string qualified_name(Symbol symbol) {
  const Source* source = symbol.site == nullptr ? nullptr : source_of(*symbol.site);
  const bool in_module = source != nullptr && !source->module.empty();
  return fmt::format("{}:{}", in_module ? source->module : ".", *symbol.name);
}

// One call of a `defop`. Its tensors become the operands of a composite, and its other arguments
// are built into the definition.
class OperatorCall {
 public:
  OperatorCall(Interpreter& interpreter, Values arguments)
      : interpreter_(interpreter),
        first_node_(interpreter.trace.builder.size()),
        formals_(arguments.begin(), arguments.end()) {
    for (Value& formal : formals_) {
      const auto* tensor = formal.get_if<Tensor>();
      if (tensor == nullptr) continue;
      operands_.push_back(tensor->id);
      formal = stand_in(tensor->type(), inputs_);
    }
  }

  Value record(const std::string& name, const Value& forward, const Value& backward) {
    const std::map<Id, Id> buffers = interpreter_.trace.updated_buffers;
    const Value value = interpreter_.call(forward, formals_);
    if (operands_.empty() && value.is_number()) return value;
    ir::Ids results;
    for (const Value& result : one_or_many(value)) {
      results.push_back(as_tensor(result, "an operator's result").id);
    }
    if (results.empty()) reject(value, "an operator's result", "a tensor");
    capture(results);
    const ir::Graph rule = backward.is_nil() ? nullptr : trace_rule(backward, results);
    if (interpreter_.trace.updated_buffers != buffers) {
      throw Error("a buffer cannot change inside a `defop`; update it from the result");
    }

    ir::Builder& builder = interpreter_.builder();
    std::vector<Value> tensors;
    for (const Id id :
         builder.composite(name, builder.extract(inputs_, results), rule, operands_)) {
      tensors.emplace_back(interpreter_.tensor(id));
    }
    return value.list() != nullptr ? interpreter_.heap.list(std::move(tensors)) : tensors[0];
  }

 private:
  Tensor stand_in(const Type& type, ir::Ids& inputs) {
    return interpreter_.tensor(inputs.emplace_back(interpreter_.builder().input(type)));
  }

  [[noreturn]] static void reject_capture(const Type& type) {
    throw Error(
        fmt::format("this operator uses a tensor, {}, that is not one of its arguments; "
                    "give each as an argument of its own, outside any list",
                    to_string(type)));
  }

  // Makes operands of the other inputs that `outputs` need, such as the step. A float would lose
  // its gradient that way, as would what an enclosing `grad` differentiates in.
  void capture(const ir::Ids& outputs, const ir::Ids& own = {}) {
    const ir::Builder& builder = interpreter_.trace.builder;
    for (const Id id : builder.ancestors(outputs)) {
      if (id < first_node_ && builder.node(id).op == SX_IDENTITY) reject_capture(builder.type(id));
    }
    for (const Id input : builder.inputs_of(outputs)) {
      if (std::ranges::count(inputs_, input) + std::ranges::count(own, input) > 0) continue;
      if (is_float(builder.type(input).dtype)) reject_capture(builder.type(input));
      inputs_.push_back(input);
      operands_.push_back(input);
    }
  }

  ir::Graph trace_rule(const Value& backward, const ir::Ids& results) {
    ir::Builder& builder = interpreter_.trace.builder;
    ir::Ids own;
    std::vector<Value> arguments;
    for (const Id result : results) arguments.emplace_back(stand_in(builder.type(result), own));
    arguments.emplace_back(stand_in(builder.type(results[0]), own));
    ir::Ids gradients =
        match_operands(interpreter_.call(interpreter_.call(backward, formals_), arguments));

    capture(gradients, own);
    for (const Id captured : std::span(inputs_).subspan(gradients.size())) {
      gradients.push_back(builder.full(builder.type(captured), 0));
    }
    own.insert(own.begin(), inputs_.begin(), inputs_.end());
    return builder.extract(own, gradients);
  }

  // The rule gives a gradient for each argument in turn. Those left out, or nil, are zero.
  ir::Ids match_operands(const Value& returned) {
    const Values given = one_or_many(returned);
    if (given.size() > formals_.size()) {
      throw Error(fmt::format(
          "the operator's :gradient gives more values than it has arguments: {} against {}",
          given.size(), formals_.size()));
    }
    ir::Ids gradients;
    for (size_t i = 0; i < formals_.size(); ++i) {
      const auto* formal = formals_[i].get_if<Tensor>();
      if (formal == nullptr) continue;
      if (i >= given.size() || given[i].is_nil()) {
        gradients.push_back(interpreter_.builder().full(formal->type(), 0));
        continue;
      }
      const Tensor gradient = to_tensor(interpreter_, given[i], formal->type().dtype);
      const std::optional<Id> summed = unbroadcast(gradient, formal->type());
      if (!summed) {
        reject(gradient, fmt::format("the operator's :gradient for argument {}", i + 1),
               show(*formal));
      }
      gradients.push_back(*summed);
    }
    return gradients;
  }

  // An argument that was broadcast may be given the gradient of the whole, which is summed here.
  std::optional<Id> unbroadcast(Tensor gradient, const Type& argument) {
    const Type whole = gradient.type();
    if (whole.rank < argument.rank) return {};
    Shape kept = argument.shape();
    kept.insert(kept.begin(), whole.rank - argument.rank, 1);
    for (int axis = 0; axis < whole.rank; ++axis) {
      if (kept[axis] != 1 && kept[axis] != whole.dims[axis]) return {};
    }
    ir::Builder& builder = interpreter_.builder();
    return builder.reshape(builder.reduce(SX_SUM, gradient.id, kept), argument.shape());
  }

  Interpreter& interpreter_;
  Id first_node_;               // of those that this call adds
  std::vector<Value> formals_;  // the arguments, with an input in place of each tensor
  ir::Ids inputs_;
  ir::Ids operands_;
};

Value call_operator(Interpreter& interpreter, Values arguments) {
  return OperatorCall(interpreter, as_list(arguments[1], "the arguments"))
      .record(qualified_name(as_symbol(arguments[0], "an operator's name")), arguments[2],
              arguments[3]);
}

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
      {"(%call-operator name arguments forward backward)", "See `defop`.", call_operator},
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
