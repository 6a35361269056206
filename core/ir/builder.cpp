#include "core/ir/builder.hpp"

#include <deque>
#include <sexpgpu/element.hpp>
#include <unordered_map>
#include <unordered_set>

#include "core/ir/canonical.hpp"
#include "core/ir/shape_rules.hpp"
#include "core/ir/storage.hpp"
#include "core/ir/verify.hpp"

namespace sx::ir {

// A node's identity is all but its origin.
struct NodeHash {
  size_t operator()(const sx_node* node) const {
    int64_t hash = random_bits(node->op, node->type.dtype);
    const auto mix = [&](const auto& values) {
      for (const int64_t value : values) hash = random_bits(hash, value);
    };
    mix(std::span(node->type.dims, node->type.rank));
    mix(operands(*node));
    mix(attributes(*node));
    return hash;
  }
};

struct SameNode {
  bool operator()(const sx_node* a, const sx_node* b) const {
    return a->op == b->op && Type(a->type) == Type(b->type) &&
           std::ranges::equal(operands(*a), operands(*b)) &&
           std::ranges::equal(attributes(*a), attributes(*b)) &&
           std::ranges::equal(std::span(a->subgraphs, a->subgraph_count),
                              std::span(b->subgraphs, b->subgraph_count)) &&
           std::string_view(a->name) == b->name;
  }
};

struct Builder::State {
  NodeStorage storage;
  std::deque<sx_node> nodes;
  std::unordered_map<const sx_node*, Id, NodeHash, SameNode> ids;
  const sx_origin* origin = nullptr;

  // No input or identity has this attribute yet.
  int64_t fresh_tag() const { return std::ssize(nodes); }
};

struct Builder::Draft {
  sx_op op;
  Ids operands;
  Type type;  // as far as the operands do not decide it
  std::vector<int64_t> attributes;
  std::vector<const sx_graph*> subgraphs;
  const char* name = "";

  sx_node node(const sx_origin* origin) const {
    return {.op = op,
            .operand_count = uint32_t(operands.size()),
            .attribute_count = uint32_t(attributes.size()),
            .subgraph_count = uint32_t(subgraphs.size()),
            .type = type,
            .operands = operands.data(),
            .attributes = attributes.data(),
            .subgraphs = subgraphs.data(),
            .name = name,
            .origin = origin};
  }
};

Builder::Builder() : state_(std::make_unique<State>()) {}
Builder::~Builder() = default;

void Builder::set_origin(const sx_origin* origin) { state_->origin = origin; }
const sx_origin* Builder::origin() const { return state_->origin; }
const sx_node& Builder::node(Id id) const { return state_->nodes.at(id); }
Type Builder::type(Id id) const { return node(id).type; }

Id Builder::size() const { return Id(state_->nodes.size()); }

Type Builder::make_type(sx_dtype dtype, const Shape& shape) const {
  return checked_type(dtype, shape, origin());
}

Id Builder::add(const Draft& draft) { return record(draft.node(origin())); }

Id Builder::record(sx_node added) {
  std::vector<const sx_node*> sources;
  for (const Id operand : operands(added)) sources.push_back(&node(operand));
  added.type = infer_type(added, sources);
  if (const auto simpler = canonical_form(*this, added)) return *simpler;
  if (const auto equal = state_->ids.find(&added); equal != state_->ids.end()) return equal->second;
  const auto id = Id(state_->nodes.size());
  state_->ids.emplace(&state_->nodes.emplace_back(state_->storage.keep(added)), id);
  return id;
}

Id Builder::input(const Type& type) { return add({SX_INPUT, {}, type, {state_->fresh_tag()}}); }

Ids Builder::inputs_like(const sx_graph& graph) {
  Ids inputs;
  for (Id id = 0; id < graph.input_count; ++id) inputs.push_back(input(type_at(graph, id)));
  return inputs;
}

Id Builder::constant(const Type& type, const std::vector<double>& elements) {
  Draft draft{SX_CONSTANT, {}, type};
  for (const double element : elements) {
    draft.attributes.push_back(cast_element(from_real(element), SX_F32, type.dtype));
  }
  return add(draft);
}

Id Builder::integers(const Type& type, const std::vector<int64_t>& elements) {
  Draft draft{SX_CONSTANT, {}, type, elements};
  for (Element& element : draft.attributes) element = cast_element(element, SX_I64, type.dtype);
  return add(draft);
}

Id Builder::full(const Type& type, double value) {
  return broadcast(constant({type.dtype, Shape(type.rank, 1)}, {value}), type.shape());
}

Id Builder::iota(const Type& type) { return add({SX_IOTA, {}, type}); }

Id Builder::pointwise(sx_op op, const Ids& operands) {
  if (!is_pointwise(op) || op == SX_IDENTITY || op == SX_CAST) {
    throw std::logic_error(std::string(name_of(op)) + " needs more than operands");
  }
  return add({op, operands});
}

Id Builder::variable(Id x) { return add({SX_IDENTITY, {x}, {}, {state_->fresh_tag()}}); }
Id Builder::cast(Id x, sx_dtype dtype) { return add({SX_CAST, {x}, {dtype, {}}}); }

Id Builder::reshape(Id x, const Shape& shape) {
  return add({SX_RESHAPE, {x}, make_type(type(x).dtype, shape)});
}

Id Builder::transpose(Id x, const std::vector<int64_t>& axes) {
  return add({SX_TRANSPOSE, {x}, {}, axes});
}

Id Builder::broadcast(Id x, const Shape& shape) {
  const Type to = make_type(type(x).dtype, shape);
  if (Shape from = type(x).shape(); from.size() < shape.size()) {
    from.insert(from.begin(), shape.size() - from.size(), 1);
    x = reshape(x, from);
  }
  return add({SX_BROADCAST, {x}, to});
}

Id Builder::slice(Id x, const Shape& starts, const Shape& shape) {
  return add({SX_SLICE, {x}, make_type(type(x).dtype, shape), starts});
}

Id Builder::pad(Id x, const Shape& starts, const Shape& shape) {
  return add({SX_PAD, {x}, make_type(type(x).dtype, shape), starts});
}

Id Builder::flip(Id x, int axis) { return add({SX_FLIP, {x}, {}, {axis}}); }

Id Builder::reduce(sx_op op, Id x, const Shape& shape) {
  if (!is_reduction(op)) throw std::logic_error(std::string(name_of(op)) + " is no reduction");
  return add({op, {x}, make_type(type(x).dtype, shape)});
}

Id Builder::cumsum(Id x, int axis) { return add({SX_CUMSUM, {x}, {}, {axis}}); }
Id Builder::matmul(Id a, Id b) { return add({SX_MATMUL, {a, b}}); }
Id Builder::gather(Id table, Id ids) { return add({SX_GATHER, {table, ids}}); }

Id Builder::scatter_add(Id table, Id ids, Id updates) {
  return add({SX_SCATTER_ADD, {table, ids, updates}});
}

Id Builder::check(Id x, Id ok, const std::string& message) {
  return add({.op = SX_CHECK, .operands = {x, ok}, .name = message.c_str()});
}

Ids Builder::composite(const std::string& name, const Graph& definition, const Graph& backward,
                       const Ids& operands) {
  Draft draft{SX_COMPOSITE, operands, {}, {}, {definition.get()}, name.c_str()};
  if (backward) draft.subgraphs.push_back(backward.get());
  return results(add(draft));
}

Ids Builder::native(const std::string& name, const std::vector<Type>& types, const Ids& operands,
                    const std::vector<double>& settings) {
  Builder stand_in;
  stand_in.set_origin(origin());
  Ids inputs, outputs;
  for (const Id operand : operands) inputs.push_back(stand_in.input(type(operand)));
  for (const Type& result : types) {
    outputs.push_back(stand_in.check(stand_in.full(result, 0),
                                     stand_in.full({SX_BOOL, result.shape()}, 0),
                                     "this device did not run the kernel of " + name));
  }
  const Graph definition = stand_in.extract(inputs, outputs);
  Draft draft{SX_COMPOSITE, operands, {}, {1}, {definition.get()}, name.c_str()};
  for (const double setting : settings) draft.attributes.push_back(std::bit_cast<int64_t>(setting));
  return results(add(draft));
}

Ids Builder::loop(int64_t turns, const Graph& body, const Ids& carried, const Ids& fixed) {
  Ids arguments = joined(carried, fixed);
  Ids values = results(add({SX_LOOP, arguments, {}, {turns, std::ssize(carried)}, {body.get()}}));
  if (turns > 1) return values;

  // The loop just added has checked the operands and knows the shapes; nothing will use it.
  arguments.insert(arguments.begin(), full({SX_I64, {}}, 0));
  const Ids inlined = call(*body, arguments);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = reshape(inlined[i], type(values[i]).shape());
  return values;
}

Ids Builder::results(Id id) {
  Ids values(node(id).subgraphs[0]->output_count);
  for (Id number = 0; number < values.size(); ++number) {
    values[number] = add({SX_RESULT, {id}, {}, {number}});
  }
  return values;
}

Id Builder::copy(const sx_node& model, const Ids& operands) {
  const OriginScope scope(*this, model.origin);
  if (model.op == SX_IDENTITY) return variable(operands.at(0));
  sx_node added = model;
  added.operands = operands.data();
  added.operand_count = uint32_t(operands.size());
  added.origin = origin();
  return record(added);
}

Ids Builder::loop_like(const sx_node& model, const Graph& body, const Ids& operands) {
  const auto fixed = operands.begin() + carried_count(model);
  return loop(turn_count(model), body, {operands.begin(), fixed}, {fixed, operands.end()});
}

Ids Builder::call(const sx_graph& graph, const Ids& arguments) {
  if (arguments.size() != graph.input_count) {
    throw std::logic_error("a graph needs one argument for each input");
  }
  for (Id i = 0; i < graph.input_count; ++i) {
    if (type(arguments[i]) == type_at(graph, i)) continue;
    throw ShapeError("argument " + std::to_string(i + 1) + " should be " +
                         to_string(type_at(graph, i)) + ", not " + to_string(type(arguments[i])),
                     origin(), {{arguments[i]}});
  }
  Ids copies = arguments;
  for (Id id = graph.input_count; id < graph.node_count; ++id) {
    const sx_node& model = node_at(graph, id);
    copies.push_back(copy(model, renumber(operands(model), copies)));
  }
  return renumber(outputs(graph), copies);
}

Ids Builder::ancestors(const Ids& outputs, const Ids& boundary) const {
  std::unordered_set<Id> seen(boundary.begin(), boundary.end());
  Ids found;
  const auto reach = [&](std::span<const Id> ids) {
    for (const Id id : ids) {
      if (seen.insert(id).second) found.push_back(id);
    }
  };
  reach(outputs);
  for (size_t visited = 0; visited < found.size();) reach(operands(node(found[visited++])));
  std::ranges::sort(found);
  return found;
}

Ids Builder::inputs_of(const Ids& outputs) const {
  Ids inputs = ancestors(outputs);
  std::erase_if(inputs, [&](Id id) { return node(id).op != SX_INPUT; });
  return inputs;
}

Graph Builder::extract(const Ids& inputs, const Ids& outputs) const {
  const Ids inner = ancestors(outputs, inputs);
  std::unordered_map<Id, Id> positions;
  Id next = 0;
  for (const Id id : inputs) positions.emplace(id, next++);
  for (const Id id : inner) positions.emplace(id, next++);

  auto graph = std::make_shared<StoredGraph>(inputs.size(), next, renumber(outputs, positions));
  for (const Id id : inputs) {
    graph->append(Draft{SX_INPUT, {}, type(id), {graph->node_count}}.node(node(id).origin));
  }
  for (const Id id : inner) {
    sx_node moved = node(id);
    const Ids sources = renumber(operands(moved), positions);
    moved.operands = sources.data();
    graph->append(moved);
  }
  verify(*graph);
  return graph;
}

}  // namespace sx::ir
