#include "core/sample/cache.hpp"

#include "core/ir/simplify.hpp"
#include "core/sample/slicer.hpp"

namespace sx::sample {
namespace {

using ir::Ids;

// Of attention's operands: q, k and v are [batch time heads d], the rest [batch heads query key].
constexpr int time_axis = 1, query_axis = 2, key_axis = 3;

bool is_attention(const sx_node& node) {
  return node.op == SX_COMPOSITE && std::string_view(node.name) == "sexpgpu/nn:attention";
}

// Copies a graph in, with every composite that has a definition, but attention, replaced by it.
Ids inline_operators(ir::Builder& builder, const sx_graph& graph, Ids values) {
  std::map<Id, Ids> inlined;
  for (Id id = graph.input_count; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    const Ids arguments = ir::renumber(operands(node), values);
    if (node.op == SX_COMPOSITE && !is_attention(node) && !is_native(node)) {
      inlined[id] = inline_operators(builder, *node.subgraphs[0], arguments);
      values.push_back(inlined[id][0]);
    } else if (node.op == SX_RESULT && inlined.contains(node.operands[0])) {
      values.push_back(inlined[node.operands[0]][node.attributes[0]]);
    } else {
      values.push_back(builder.copy(node, arguments));
    }
  }
  return ir::renumber(outputs(graph), values);
}

class CachingSlicer : public Slicer {
 public:
  CachingSlicer(ir::Builder& builder, Id positions, Id slots, Id logits, Id ids)
      : Slicer(builder, positions, logits, {ids}),
        looks_ahead(builder.full({SX_BOOL, {}}, 0)),
        slots_(slots) {}

  Ids caches, next_caches;
  Id looks_ahead;

 private:
  Id mixed_rows(const sx_node& node, int axis) override {
    if (node.op == SX_CUMSUM) {
      return pick(builder_.cumsum(history(node.operands[0], axis), axis), axis);
    }
    if (node.op != SX_RESULT || node.attributes[0] != 0 || axis != time_axis)
      throw MixesPositions();
    const sx_node& parent = builder_.node(node.operands[0]);
    if (!is_attention(parent)) throw MixesPositions();
    return attention_rows(parent);
  }

  // Attention's own definition, for a few queries against the history of keys and values.
  Id attention_rows(const sx_node& attention) {
    const Id q = attention.operands[0], k = attention.operands[1], v = attention.operands[2];
    const Id mask = attention.operands[3], keep = attention.operands[4];
    if (builder_.type(q) != builder_.type(k) || varies(keep)) throw MixesPositions();
    note_looking_ahead(mask);

    const Id queries = builder_.input(builder_.type(q));
    const Id masks = builder_.input(builder_.type(mask));
    const Id out = builder_.call(*attention.subgraphs[0], {queries, history(k, time_axis),
                                                           history(v, time_axis), masks, keep})[0];
    Slicer inner(builder_, positions_, out, {queries, masks});
    inner.give(queries, time_axis, rows(q, time_axis));
    inner.give(masks, query_axis, mask_rows(mask));
    return inner.rows(out, time_axis);
  }

  // A mask may compare what the query and the key each know, such as the number of their document.
  Id mask_rows(Id mask) {
    const sx_node& node = builder_.node(mask);
    if (!varies(mask) || node.type.dims[key_axis] == 1) return rows(mask, query_axis);
    if (!is_pointwise(node.op) && node.op != SX_BROADCAST) throw MixesPositions();
    Ids arguments;
    for (const Id operand : operands(node)) {
      const bool is_of_keys = builder_.type(operand).dims[query_axis] == 1;
      arguments.push_back(is_of_keys ? history(operand, key_axis) : mask_rows(operand));
    }
    return shortened(node, query_axis, arguments);
  }

  // x at every position so far, and zeros after them.
  Id history(Id x, int axis) {
    if (!varies(x)) return x;
    const sx_node& node = builder_.node(x);
    if (node.op == SX_RESHAPE || node.op == SX_BROADCAST) {  // so that shared heads are kept once
      const std::optional<int> from = operand_axis(node, 0, axis);
      if (from && from != whole) return builder_.copy(node, {history(node.operands[0], *from)});
    }
    if (node.type.dtype == SX_BOOL || node.type.dims[axis] == 1) throw MixesPositions();
    const Id latest = swap_first(rows(x, axis), axis);
    const Id cache = caches.emplace_back(builder_.input(builder_.type(swap_first(x, axis))));
    return swap_first(next_caches.emplace_back(builder_.scatter_add(cache, slots_, latest)), axis);
  }

  // True wherever the mask could be, whatever the tokens.
  Id widest(Id mask) {
    if (!varies(mask)) return mask;
    const sx_node& node = builder_.node(mask);
    if (node.op != SX_AND && node.op != SX_OR && !is_view(node.op)) {
      return builder_.full(node.type, 1);
    }
    Ids arguments;
    for (const Id operand : operands(node)) arguments.push_back(widest(operand));
    return builder_.copy(node, arguments);
  }

  void note_looking_ahead(Id mask) {
    const Shape pairs = builder_.type(mask).shape();
    const auto along = [&](const Shape& shape) {
      return builder_.broadcast(builder_.iota({SX_I32, shape}), pairs);
    };
    const Id is_later =
        builder_.pointwise(SX_LESS, {along({pairs[query_axis], 1}), along({pairs[key_axis]})});
    const Id seen = builder_.pointwise(SX_AND, {widest(mask), is_later});
    const Id any = builder_.reshape(builder_.reduce(SX_MAX, seen, Shape(pairs.size(), 1)), {});
    looks_ahead = builder_.pointwise(SX_OR, {looks_ahead, any});
  }

  Id slots_;
};

}  // namespace

std::optional<CachedModel> derive_cache(const sx_graph& model, int64_t count, bool with_logits) {
  ir::Builder builder;
  Ids weights = builder.inputs_like(model);
  const Id logits = inline_operators(builder, model, weights)[0];
  const Id all_ids = weights.back();
  weights.pop_back();
  const Id ids = builder.input({builder.type(all_ids).dtype, {1, count}});
  const Id positions = builder.input({SX_I32, {count}});
  const Id slots = builder.input({SX_I32, {count}});

  CachingSlicer slicer(builder, positions, slots, logits, all_ids);
  slicer.give(all_ids, time_axis, ids);
  Id latest_logits = 0;
  try {
    latest_logits = slicer.rows(logits, time_axis);
  } catch (const MixesPositions&) {
    return {};
  }

  Ids inputs = slicer.caches;
  inputs.insert(inputs.end(), weights.begin(), weights.end());
  inputs.insert(inputs.end(), {ids, positions, slots});
  Ids results = slicer.next_caches;
  if (with_logits) results.push_back(latest_logits);
  CachedModel cached{.graph = ir::simplify(*builder.extract(inputs, results)),
                     .looks_ahead = builder.extract(weights, {slicer.looks_ahead})};
  for (const Id cache : slicer.caches) cached.caches.push_back(builder.type(cache));
  return cached;
}

}  // namespace sx::sample
