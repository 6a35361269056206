#include "backends/common/claim.hpp"

#include <numeric>
#include <sexpgpu/pack.hpp>

#include "backends/common/flow.hpp"

namespace sx::backend {
namespace {

// Calls the host or a pack, and throws what it reports.
template <class Function, class... Arguments>
void call(const sx_node& node, Function* function, Arguments... arguments) {
  std::string message = "the kernel pack gave no reason";
  const sx_error error{sizeof error, &message, [](void* to, const char* text, const sx_node*) {
                         *static_cast<std::string*>(to) = text;
                       }};
  if (function(arguments..., &error) != SX_OK) throw NodeError(message, &node);
}

// A value's elements, within the buffer of `base`.
struct Strided {
  ValueId base;
  Shape strides;
  int64_t offset = 0;
};

// Nothing if an axis of `to` would span axes of `from` that do not lie together in memory.
std::optional<Shape> reshaped(const Shape& from, const Shape& strides, const Shape& to) {
  Shape result(to.size());
  size_t next = from.size();
  int64_t left = 1;  // elements not yet used of the axes before `next`, `stride` apart
  int64_t stride = 1;
  for (size_t axis = to.size(); axis-- > 0;) {
    while (left % to[axis] != 0) {
      if (from[--next] == 1) continue;
      if (left == 1) stride = strides[next];
      if (strides[next] != stride * left) return std::nullopt;
      left *= from[next];
    }
    result[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return result;
}

// Looks through as many views as strides can express.
Strided locate(const Flow& flow, ValueId id) {
  const Value& value = flow[id];
  const Shape shape = value.type.shape();
  Strided whole{id, strides_of(shape)};
  if (!is_view(value.op) || value.op == SX_PAD || value.op == SX_FLIP) return whole;
  const Shape from = flow[value.operands[0]].type.shape();
  Strided view = locate(flow, value.operands[0]);
  const Shape strides = view.strides;
  if (value.op == SX_RESHAPE) {
    const std::optional<Shape> regrouped = reshaped(from, strides, shape);
    return regrouped ? Strided{view.base, *regrouped, view.offset} : whole;
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (value.op == SX_TRANSPOSE) view.strides[axis] = strides[value.attributes[axis]];
    if (value.op == SX_SLICE) view.offset += strides[axis] * value.attributes[axis];
    if (value.op == SX_BROADCAST && from[axis] != shape[axis]) view.strides[axis] = 0;
  }
  return view;
}

bool has_strides(const sx_layout& layout, const Shape& strides) {
  for (int axis = 0; axis < layout.type.rank; ++axis) {
    if (layout.type.dims[axis] > 1 && layout.strides[axis] != strides[axis]) return false;
  }
  return true;
}

Type permuted(const Type& type, const Shape& axes) {
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(type.dims[axis]);
  return {type.dtype, shape};
}

class Arranger {
 public:
  Arranger(Flow& flow, const sx_node& node) : flow_(flow), node_(node) {}

  // What is offered for an operand.
  Strided place_of(ValueId id) const {
    const Strided view = locate(flow_, id);
    const Type& type = flow_[id].type;
    const bool is_aligned = view.offset * size_of(type.dtype) % SX_KERNEL_ALIGNMENT == 0;
    return is_aligned ? view : Strided{id, strides_of(type.shape())};
  }

  Strided operand(ValueId id, const sx_layout& wanted) {
    if (Strided offered = place_of(id); has_strides(wanted, offered.strides)) return offered;
    const Shape order = order_of(flow_[id].type, wanted);
    return {copy(id, order), strides_of(wanted)};
  }

  ValueIds results(Value claimed, const std::vector<Type>& types,
                   const std::vector<sx_layout>& wanted) {
    const ValueId parent = add(std::move(claimed));
    ValueIds stored;
    for (size_t i = 0; i < types.size(); ++i) {
      const Type type = permuted(types[i], order_of(types[i], wanted[i]));
      stored.push_back(add({SX_RESULT, type, {parent}, {int64_t(i)}}));
    }
    flow_.values[parent].results = stored;
    for (size_t i = 0; i < types.size(); ++i) {
      const Shape order = order_of(types[i], wanted[i]);
      if (std::ranges::is_sorted(order)) continue;
      Shape back(order.size());
      for (size_t axis = 0; axis < order.size(); ++axis) back[order[axis]] = int64_t(axis);
      stored[i] = add({SX_TRANSPOSE, types[i], {stored[i]}, back});
    }
    return stored;
  }

 private:
  ValueId add(Value value) {
    value.node = &node_;
    return flow_.add(std::move(value));
  }

  // The axes as they lie in memory, the outermost first.
  Shape order_of(const Type& type, const sx_layout& layout) const {
    Shape order(type.rank);
    std::iota(order.begin(), order.end(), 0);
    if (has_strides(layout, strides_of(type.shape()))) return order;
    std::ranges::stable_sort(order, std::greater{},
                             [&](int64_t axis) { return layout.strides[axis]; });
    if (has_strides(layout, strides_of(dense_layout(type, order)))) return order;
    throw NodeError("a kernel pack asked for " + to_string(type) + " with strides " +
                        to_string(strides_of(layout)) + ", which leave gaps or overlap",
                    &node_);
  }

  // One copy serves every claim that wants it, such as a forward and a backward kernel.
  ValueId copy(ValueId id, const Shape& order) {
    for (auto earlier = ValueId(flow_.values.size()) - 1; earlier > id; --earlier) {
      const Value& value = flow_[earlier];
      if (value.op == SX_TRANSPOSE && value.operands[0] == id && value.attributes == order)
        return earlier;
    }
    return add({SX_TRANSPOSE, permuted(flow_[id].type, order), {id}, order});
  }

  Flow& flow_;
  const sx_node& node_;
};

std::vector<Type> result_types(const sx_node& node) {
  if (node.op == SX_MATMUL) return {node.type};
  std::vector<Type> types;
  for (const Id id : outputs(*node.subgraphs[0])) types.push_back(type_at(*node.subgraphs[0], id));
  return types;
}

}  // namespace

void Claim::run(std::span<void* const> addresses, void* stream, const void* fault) const {
  std::vector<void*> operands;
  operands.reserve(offsets.size());
  auto next = addresses.begin();
  for (const auto& offset : offsets)
    operands.push_back(offset ? static_cast<std::byte*>(*next++) + *offset : nullptr);
  const sx_call arguments{.size = sizeof arguments,
                          .operands = operands.data(),
                          .results = &*next,
                          .workspace = terms.workspace_bytes > 0 ? next[result_count] : nullptr,
                          .stream = stream,
                          .fault = fault};
  call(*node, terms.run, terms.kernel, &arguments);
}

std::optional<ValueIds> offer_to_packs(const sx_program& program, const sx_graph& graph, Id id,
                                       const ValueIds& arguments, Flow& flow) {
  const sx_node& node = node_at(graph, id);
  if (program.offer == nullptr || (node.op != SX_MATMUL && node.op != SX_COMPOSITE))
    return std::nullopt;

  Arranger arranger(flow, node);
  std::vector<sx_layout> operands;
  for (const ValueId argument : arguments) {
    sx_layout& layout = operands.emplace_back(sx_layout{flow[argument].type});
    std::ranges::copy(arranger.place_of(argument).strides, layout.strides);
  }
  const std::vector<Type> types = result_types(node);
  std::vector<sx_layout> results;
  for (const Type& type : types) results.push_back(row_major(type));

  const sx_offer offer{.size = sizeof offer,
                       .id = id,
                       .graph = &graph,
                       .operand_count = uint32_t(operands.size()),
                       .result_count = uint32_t(results.size()),
                       .operands = operands.data(),
                       .results = results.data()};
  Claim claim{&graph, &node, {.size = sizeof(sx_claim)}, {}, results.size()};
  call(node, program.offer, program.packs, &offer, &claim.terms);
  if (claim.terms.run == nullptr) return std::nullopt;

  Value claimed{SX_COMPOSITE, node.type};
  for (size_t i = 0; i < operands.size(); ++i) {
    auto& offset = claim.offsets.emplace_back();
    if (operands[i].is_unread != 0) continue;
    const Strided place = arranger.operand(arguments[i], operands[i]);
    claimed.operands.push_back(place.base);
    offset = place.offset * size_of(flow[place.base].type.dtype);
  }
  claimed.claim = std::make_shared<Claim>(std::move(claim));
  return arranger.results(std::move(claimed), types, results);
}

}  // namespace sx::backend
