#include "core/host/trial.hpp"

#include <cmath>
#include <limits>
#include <sexpgpu/pack.hpp>

#include "core/ir/term.hpp"

namespace sx::host {
namespace {

using ir::Builder;
using ir::Ids;
using ir::Term;

constexpr std::string_view trial_name = "sexpgpu:trial";

// The memory that a layout reaches, as one axis.
Type memory_of(const sx_layout& layout) {
  int64_t last = 0;
  for (int axis = 0; layout.is_unread == 0 && axis < layout.type.rank; ++axis)
    last += (layout.type.dims[axis] - 1) * layout.strides[axis];
  return {layout.type.dtype, {last + 1}};
}

Id elements_in(Builder& builder, Id memory, const sx_layout& layout) {
  const Shape shape = Type(layout.type).shape();
  Id position = builder.full({SX_I64, shape}, 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Shape along(shape.size(), 1);
    along[axis] = shape[axis];
    const Term steps = Term{builder, builder.iota({SX_I64, along})} * double(layout.strides[axis]);
    position = builder.pointwise(SX_ADD, {position, builder.broadcast(steps, shape)});
  }
  return builder.gather(memory, position);
}

// Floats are uniform in -1..1, and anything else is 0 or 1.
Id random(Builder& builder, const Type& type, int key) {
  const Term counter{builder, builder.iota({SX_I64, type.shape()})};
  const Term bits = apply(SX_RANDOM, counter.filled(key), counter);
  if (!is_float(type.dtype)) return builder.cast(apply(SX_MOD, bits, bits.filled(2)), type.dtype);
  return builder.cast(Term{builder, builder.cast(bits, SX_F32)} * 0x1p-62 - 1.0, type.dtype);
}

// The node's own operands, from random inputs. Those that the kernel does not read, such as a mask
// that it recognised, must be as they are in the program.
Ids program_operands(Builder& builder, const sx_offer& offer) {
  const sx_graph& graph = *offer.graph;
  Ids inputs;
  for (Id id = 0; id < graph.input_count; ++id)
    inputs.push_back(random(builder, type_at(graph, id), -1 - int(id)));
  sx_graph earlier = graph;
  earlier.node_count = offer.id;
  earlier.outputs = node_of(offer).operands;
  earlier.output_count = offer.operand_count;
  return builder.call(earlier, inputs);
}

Ids by_definition(Builder& builder, const sx_node& node, const Ids& arguments) {
  if (node.op == SX_MATMUL) return {builder.copy(node, arguments)};
  return builder.call(*node.subgraphs[0], arguments);
}

// A composite from and to bare memory, so that the back end has no layout to choose.
Ids by_kernel(Builder& builder, const sx_offer& offer, const Ids& memories) {
  Builder placeholder;
  Ids inputs;
  Ids zeros;
  for (const Id memory : memories) inputs.push_back(placeholder.input(builder.type(memory)));
  for (const sx_layout& result : results(offer))
    zeros.push_back(placeholder.full(memory_of(result), 0));
  Ids found = builder.composite(std::string(trial_name), placeholder.extract(inputs, zeros),
                                nullptr, memories);
  for (size_t i = 0; i < found.size(); ++i)
    found[i] = elements_in(builder, found[i], offer.results[i]);
  return found;
}

Term largest(Term x) {
  return {x.builder, x.builder.reduce(SX_MAX, apply(SX_ABS, x), Shape(x.shape().size(), 1))};
}

ir::Graph trial_graph(const sx_offer& offer) {
  Builder builder;
  Ids arguments = program_operands(builder, offer);
  Ids memories;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const sx_layout& layout = offer.operands[i];
    memories.push_back(random(builder, memory_of(layout), int(i)));
    if (layout.is_unread == 0) arguments[i] = elements_in(builder, memories[i], layout);
  }
  const Ids found = by_kernel(builder, offer, memories);
  const Ids expected = by_definition(builder, node_of(offer), arguments);
  Id worst = builder.full({SX_F32, {}}, 0);
  for (size_t i = 0; i < found.size(); ++i) {
    const Term right{builder, builder.cast(expected[i], SX_F32)};
    const Term error = largest(Term{builder, builder.cast(found[i], SX_F32)} - right) /
                       (largest(right) + double(std::numeric_limits<float>::min()));
    worst = builder.pointwise(SX_MAXIMUM, {worst, builder.reshape(error, {})});
  }
  return builder.extract({}, {worst});
}

class OnTrial : public Claimer {
 public:
  OnTrial(const sx_offer& offer, const sx_claim& claim) : offer_(offer), claim_(claim) {}

  void claim(const sx_offer& offer, sx_claim& claim) override {
    if (node_of(offer).name != trial_name) return;
    for (size_t i = 0; i < offer.operand_count; ++i)
      offer.operands[i].is_unread = offer_.operands[i].is_unread;
    claim = claim_;
  }

 private:
  const sx_offer& offer_;
  const sx_claim& claim_;
};

}  // namespace

double trial_error(const sx_backend& backend, const DeviceOptions& options, const sx_offer& offer,
                   const sx_claim& claim) {
  // A device of its own, since the one that is compiling takes no second call.
  Device device({&backend}, options);
  const Executable executable =
      device.compile_with(std::make_shared<OnTrial>(offer, claim), trial_graph(offer));
  float error = 0;
  const Buffer result = device.allocate(sizeof error);
  device.execute(executable, {}, {result.get()});
  device.download(&error, result, sizeof error);
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

}  // namespace sx::host
