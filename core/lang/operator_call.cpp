#include "core/lang/operator_call.hpp"

#include <fmt/core.h>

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
    const size_t step_means = interpreter_.trace.step_means.size();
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
    if (interpreter_.trace.step_means.size() != step_means) {
      throw Error(
          "a masked mean counts over the whole step, so it cannot be inside a `defop`; take it of "
          "the result, or divide a sum by your own count");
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

}  // namespace

Value call_operator(Interpreter& interpreter, Values arguments) {
  return OperatorCall(interpreter, as_list(arguments[1], "the arguments"))
      .record(qualified_name(as_symbol(arguments[0], "an operator's name")), arguments[2],
              arguments[3]);
}

}  // namespace sx::lang
