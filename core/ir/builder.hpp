// Records nodes. Each is checked by its shape rule and simplified as it is added, and equal nodes
// are one, so the id returned may be that of an earlier or a different node of the same value.
#pragma once

#include "core/base/error.hpp"
#include "core/ir/graph.hpp"

namespace sx::ir {

// Operands that break a primitive's shape rule.
struct ShapeError : Error {
  struct Culprit {
    Id node;
    int axis = -1;  // whose size is at fault, if one is
  };
  ShapeError(const std::string& message, const sx_origin* at, std::vector<Culprit> blamed)
      : Error(message, at), culprits(std::move(blamed)) {}
  std::vector<Culprit> culprits;
};

// Operands are exactly as abi.h asks: nothing here broadcasts, promotes or counts axes from the
// end.
class Builder {
 public:
  Builder();
  ~Builder();

  // Where the nodes added from now on come from. It must outlive every graph that holds them.
  void set_origin(const sx_origin* origin);
  const sx_origin* origin() const;

  const sx_node& node(Id id) const;  // stays valid as nodes are added
  Type type(Id id) const;
  Id size() const;  // the id that the next new node gets

  Id input(const Type& type);  // always a new node
  Ids inputs_like(const sx_graph& graph);
  Id constant(const Type& type, const std::vector<double>& elements);
  Id integers(const Type& type, const std::vector<int64_t>& elements);
  Id full(const Type& type, double value);
  Id iota(const Type& type);

  Id pointwise(sx_op op, const Ids& operands);  // all but SX_IDENTITY and SX_CAST
  Id variable(Id x);                            // a new SX_IDENTITY
  Id cast(Id x, sx_dtype dtype);

  Id reshape(Id x, const Shape& shape);
  Id transpose(Id x, const std::vector<int64_t>& axes);
  Id broadcast(Id x, const Shape& shape);  // a lower rank first gains leading axes
  Id slice(Id x, const Shape& starts, const Shape& shape);
  Id pad(Id x, const Shape& starts, const Shape& shape);
  Id flip(Id x, int axis);

  Id reduce(sx_op op, Id x, const Shape& shape);
  Id cumsum(Id x, int axis);
  Id matmul(Id a, Id b);
  Id gather(Id table, Id ids);
  Id scatter_add(Id table, Id ids, Id updates);
  Id check(Id x, Id ok, const std::string& message);

  // These return the node's results. `backward` may be null.
  Ids composite(const std::string& name, const Graph& definition, const Graph& backward,
                const Ids& operands);
  Ids native(const std::string& name, const std::vector<Type>& types, const Ids& operands,
             const std::vector<double>& settings);
  Ids loop(int64_t turns, const Graph& body, const Ids& carried, const Ids& fixed);

  // The results of a composite or a loop.
  Ids results(Id id);

  // A node like `model`, which is no input, on other operands. It keeps the model's origin.
  Id copy(const sx_node& model, const Ids& operands);

  // The results of a loop like `model`, with another body and other operands.
  Ids loop_like(const sx_node& model, const Graph& body, const Ids& operands);
  // Copies a graph's nodes in, with their own origins, and returns its outputs.
  Ids call(const sx_graph& graph, const Ids& arguments);

  // `outputs` and all that they depend on, in order. The search stops short of `boundary`.
  Ids ancestors(const Ids& outputs, const Ids& boundary = {}) const;

  // The SX_INPUT nodes that `outputs` depend on, in the order that they were made.
  Ids inputs_of(const Ids& outputs) const;

  // The graph of all that `outputs` need. Any node may be one of `inputs`; every SX_INPUT reached
  // must be. Takes time in proportion to the result, not to the builder.
  Graph extract(const Ids& inputs, const Ids& outputs) const;

 private:
  struct Draft;
  Id add(const Draft& draft);
  Id record(sx_node added);
  Type make_type(sx_dtype dtype, const Shape& shape) const;

  struct State;
  std::unique_ptr<State> state_;
};

// Gives the nodes added during its life an origin, unless that is null.
class OriginScope {
 public:
  OriginScope(Builder& builder, const sx_origin* origin)
      : builder_(builder), outer_(builder.origin()) {
    if (origin != nullptr) builder.set_origin(origin);
  }
  OriginScope(const OriginScope&) = delete;
  OriginScope& operator=(const OriginScope&) = delete;
  ~OriginScope() { builder_.set_origin(outer_); }

 private:
  Builder& builder_;
  const sx_origin* outer_;
};

}  // namespace sx::ir
