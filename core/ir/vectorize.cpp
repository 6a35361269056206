#include "core/ir/vectorize.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "core/ir/affine.hpp"
#include "core/ir/axes.hpp"
#include "core/ir/canonical.hpp"
#include "core/ir/contraction.hpp"
#include "core/ir/dependents.hpp"
#include "core/ir/liveness.hpp"
#include "core/ir/term.hpp"

namespace sx::ir {
namespace {

Id move_axis(Builder& builder, Id x, int from, int to) {
  Shape axes = in_order(builder.type(x).rank);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return builder.transpose(x, axes);
}

// For a comparison of affine operands, whether it holds for every element.
std::optional<bool> always_holds(Builder& builder, sx_op op, std::span<const Id> sides) {
  if (op != SX_LESS && op != SX_LESS_EQUAL) return {};
  if (!is_integer(builder.type(sides[0]).dtype)) return {};
  const auto margin = affine_form(builder, builder.pointwise(SX_SUB, {sides[1], sides[0]}));
  if (!margin) return {};
  return margin->least() >= (op == SX_LESS ? 1 : 0);
}

bool surely_fails(Builder& builder, Id ok) {
  const sx_node& node = builder.node(ok);
  if (node.op != SX_AND && node.op != SX_BROADCAST && node.op != SX_TRANSPOSE) {
    return always_holds(builder, node.op, operands(node)) == false;
  }
  return std::ranges::any_of(operands(node), [&](Id part) { return surely_fails(builder, part); });
}

// A value that varies with the index has a batch: all its values, along a new first axis.
class Batcher {
 public:
  Batcher(Builder& builder, int64_t count) : builder_(builder), count_(count) {}

  Ids run(const Ids& sources, const Ids& batches, const Ids& outputs) {
    for (size_t i = 0; i < sources.size(); ++i) batches_[sources[i]] = batches[i];
    for (const Id id : dependents(builder_, outputs, sources)) {
      const sx_node& node = builder_.node(id);
      const OriginScope scope(builder_, node.origin);
      if (node.subgraph_count == 0) {
        batches_[id] = primitive(node);
      } else {
        results_[id] = node.op == SX_LOOP ? loop(node) : composite(node);
      }
    }
    return batches_of(outputs);
  }

 private:
  bool varies(Id id) const { return batches_.contains(id); }
  Shape batched(const Type& type) const { return prefixed(count_, type.shape()); }

  Id batch_of(Id id) {
    if (varies(id)) return batches_[id];
    return builder_.broadcast(without_broadcast(builder_, id), batched(builder_.type(id)));
  }

  Ids batches_of(std::span<const Id> ids) {
    Ids batches;
    for (const Id id : ids) batches.push_back(batch_of(id));
    return batches;
  }

  Id primitive(const sx_node& node) {
    if (node.op == SX_RESULT) return results_.at(node.operands[0])[node.attributes[0]];
    if (node.op == SX_MATMUL) return matmul(node);
    if (node.op == SX_GATHER) return gather(node.operands[0], node.operands[1]);

    const Ids sources = batches_of(operands(node));
    const Id x = sources[0];
    const Shape shape = batched(node.type);
    Shape numbers = axis_attributes(node);
    switch (node.op) {
      case SX_RESHAPE: return builder_.reshape(x, shape);
      case SX_BROADCAST: return builder_.broadcast(x, shape);
      case SX_TRANSPOSE:
        for (int64_t& axis : numbers) ++axis;
        return builder_.transpose(x, prefixed(0, numbers));
      case SX_SLICE: return builder_.slice(x, prefixed(0, numbers), shape);
      case SX_PAD: return builder_.pad(x, prefixed(0, numbers), shape);
      case SX_FLIP: return builder_.flip(x, int(numbers[0]) + 1);
      case SX_SUM: return sum_or_product(builder_, x, shape);
      case SX_MAX: return builder_.reduce(node.op, x, shape);
      case SX_CUMSUM: return builder_.cumsum(x, int(numbers[0]) + 1);
      case SX_SCATTER_ADD: {
        const Id ids = among_all_rows(sources[1], shape[1]);
        return builder_.reshape(builder_.scatter_add(all_rows(x), ids, sources[2]), shape);
      }
      case SX_CHECK: return check(node, x, sources[1]);
      default:
        return always_holds(builder_, node.op, sources) == true ? builder_.full({SX_BOOL, shape}, 1)
                                                                : builder_.copy(node, sources);
    }
  }

  Id check(const sx_node& node, Id x, Id ok) {
    const auto values = affine_form(builder_, x);
    if (values && surely_fails(builder_, ok)) {
      throw Error(
          fmt::format("{}: it runs from {} to {}", node.name, values->least(), values->greatest()),
          node.origin);
    }
    return builder_.copy(node, {x, ok});
  }

  // Against one matrix, the whole batch is one product.
  Id matmul(const sx_node& node) {
    const Id a = node.operands[0], b = node.operands[1];
    if (node.type.rank > 2 || (varies(a) && varies(b))) {
      return builder_.matmul(batch_of(a), batch_of(b));
    }
    const int64_t m = node.type.dims[0], n = node.type.dims[1], k = builder_.type(a).dims[1];
    if (varies(a)) {
      const Id rows = builder_.reshape(batch_of(a), {count_ * m, k});
      return builder_.reshape(builder_.matmul(rows, b), {count_, m, n});
    }
    const Id columns = builder_.reshape(move_axis(builder_, batch_of(b), 0, 1), {k, count_ * n});
    return move_axis(builder_, builder_.reshape(builder_.matmul(a, columns), {m, count_, n}), 1, 0);
  }

  Id gather(Id table, Id ids) {
    if (!varies(table)) return gather_or_view(builder_, table, batch_of(ids));
    if (!varies(ids)) {
      const Id rows = gather_or_view(builder_, move_axis(builder_, batch_of(table), 0, 1), ids);
      return move_axis(builder_, rows, builder_.type(ids).rank, 0);
    }
    return gather_or_view(builder_, all_rows(batch_of(table)),
                          among_all_rows(batch_of(ids), builder_.type(table).dims[0]));
  }

  // A batch of tables as one table.
  Id all_rows(Id tables) {
    Shape shape = builder_.type(tables).shape();
    shape[1] *= count_;
    return builder_.reshape(tables, {shape.begin() + 1, shape.end()});
  }

  // An id outside its own table must not reach into the next.
  Id among_all_rows(Id batch, int64_t rows) {
    const Term ids{builder_, builder_.cast(batch, SX_I64)};
    Shape column(ids.type().rank, 1);
    column[0] = count_;
    const Term table{builder_, builder_.broadcast(builder_.iota({SX_I64, column}), ids.shape())};
    const Term moved = ids + table * double(rows);
    const auto known = affine_form(builder_, ids);
    if (known && known->least() >= 0 && known->greatest() < rows) return moved;
    const Term inside =
        apply(SX_AND, less(ids.filled(-1), ids), less(ids, ids.filled(double(rows))));
    return select(inside, moved, ids.filled(-1));
  }

  // The graph for batches of the `varying` inputs, to batches of all its outputs.
  Graph subgraph(const sx_graph& graph, const Mask& varying) const {
    Builder inner;
    inner.set_origin(builder_.origin());
    Ids singles, inputs, sources, batches;
    for (Id id = 0; id < graph.input_count; ++id) {
      const Type type = type_at(graph, id);
      inputs.push_back(singles.emplace_back(inner.input(type)));
      if (!varying[id]) continue;
      sources.push_back(singles.back());
      batches.push_back(inputs.back() = inner.input({type.dtype, batched(type)}));
    }
    return inner.extract(inputs,
                         Batcher(inner, count_).run(sources, batches, inner.call(graph, singles)));
  }

  // A kernel knows nothing of batches, so a loop calls it for each.
  Ids one_at_a_time(const sx_node& node) {
    Builder body;
    body.set_origin(builder_.origin());
    Ids inputs{body.input({SX_I64, {}})}, fixed, arguments;
    for (const Id operand : operands(node)) {
      fixed.push_back(varies(operand) ? batch_of(operand) : operand);
      const Id input = inputs.emplace_back(body.input(builder_.type(fixed.back())));
      arguments.push_back(varies(operand) ? body.gather(input, inputs[0]) : input);
    }
    const Ids each = body.results(body.copy(node, arguments));
    return builder_.loop(count_, body.extract(inputs, each), {}, fixed);
  }

  // Under a new name, since whatever claims the old one expects the old shapes.
  Ids composite(const sx_node& node) {
    if (is_native(node)) return one_at_a_time(node);
    const auto whole = [&](size_t number) {
      if (number >= node.subgraph_count) return Graph();
      return subgraph(*node.subgraphs[number], Mask(node.subgraphs[number]->input_count, true));
    };
    return builder_.composite(node.name + std::string(" for each"), whole(0), whole(1),
                              batches_of(operands(node)));
  }

  Ids loop(const sx_node& node) {
    Mask varying{false};
    Ids arguments;
    for (const Id operand : operands(node)) {
      varying.push_back(std::ssize(arguments) < carried_count(node) || varies(operand));
      arguments.push_back(varying.back() ? batch_of(operand) : operand);
    }
    Ids results = builder_.loop_like(node, subgraph(*node.subgraphs[0], varying), arguments);
    for (Id& stack : std::span(results).subspan(carried_count(node))) {
      stack = move_axis(builder_, stack, 1, 0);
    }
    return results;
  }

  Builder& builder_;
  int64_t count_;
  std::unordered_map<Id, Id> batches_;
  std::unordered_map<Id, Ids> results_;
};

}  // namespace

Ids vectorize(Builder& builder, Id index, int64_t count, const Ids& outputs) {
  const Id indices = builder.iota({builder.type(index).dtype, {count}});
  return Batcher(builder, count).run({index}, {indices}, outputs);
}

}  // namespace sx::ir
