#include "core/ir/differentiate.hpp"

#include <unordered_map>
#include <unordered_set>

#include "core/ir/canonical.hpp"
#include "core/ir/dependents.hpp"
#include "core/ir/derivatives.hpp"
#include "core/ir/liveness.hpp"
#include "core/ir/pieces.hpp"
#include "core/ir/term.hpp"
#include "core/ir/turn_sums.hpp"

namespace sx::ir {
namespace {

// One for each operand or result. Those that are zero or unwanted are absent.
using Gradients = std::vector<std::optional<Id>>;

struct Rerun {
  Ids results;
  Gradients gradients;
};

// Runs `graph` again and differentiates it in the `wanted` arguments.
Rerun through_graph(Builder& builder, const sx_graph& graph, Ids arguments, const Mask& wanted,
                    const Gradients& of_outputs) {
  Ids variables;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (wanted[i]) variables.push_back(arguments[i] = builder.variable(arguments[i]));
  }
  const Ids results = builder.call(graph, arguments);
  Ids seeded, seeds;
  for (size_t i = 0; i < results.size(); ++i) {
    if (const auto seed = of_outputs[i]) {
      seeded.push_back(results[i]);
      seeds.push_back(*seed);
    }
  }
  const Ids found = differentiate(builder, seeded, seeds, variables);
  Gradients gradients(arguments.size());
  for (size_t i = 0, next = 0; i < arguments.size(); ++i) {
    if (wanted[i]) gradients[i] = found[next++];
  }
  return {results, gradients};
}

Gradients through_composite(Builder& builder, Id id, const Mask& wanted,
                            const Gradients& of_results) {
  const sx_node& node = builder.node(id);
  if (is_native(node)) {
    throw Error(std::string("the kernel ") + node.name +
                    " has no gradient; give its operator a :gradient, or use `stop-gradient`",
                node.origin);
  }
  const Ids arguments(node.operands, node.operands + node.operand_count);
  const auto first = of_results[0];
  const auto absent = std::ranges::count(of_results, std::optional<Id>());
  if (node.subgraph_count < 2 || !first || absent + 1 < std::ssize(of_results)) {
    return through_graph(builder, *node.subgraphs[0], arguments, wanted, of_results).gradients;
  }
  const Ids given = joined(joined(arguments, builder.results(id)), {*first});
  const Ids gradients = builder.call(*node.subgraphs[1], given);
  return {gradients.begin(), gradients.end()};
}

// The values that a loop carries into each turn. Unless it stacks them itself, it runs again.
Ids carried_history(Builder& builder, Id id) {
  const sx_node& loop = builder.node(id);
  const int64_t carried = carried_count(loop);
  const auto stacked = outputs(*loop.subgraphs[0]).subspan(carried);
  Ids history;
  for (Id input = 1; input <= carried; ++input) {
    const auto found = std::ranges::find(stacked, input);
    if (found == stacked.end()) break;
    history.push_back(builder.results(id)[carried + (found - stacked.begin())]);
  }
  if (std::ssize(history) == carried) return history;

  Builder body;
  const Ids inputs = body.inputs_like(*loop.subgraphs[0]);
  Ids next = body.call(*loop.subgraphs[0], inputs);
  next.resize(carried);
  next.insert(next.end(), inputs.begin() + 1, inputs.begin() + 1 + carried);
  const Ids results = builder.loop_like(loop, body.extract(inputs, next),
                                        {loop.operands, loop.operands + loop.operand_count});
  return {results.begin() + carried, results.end()};
}

// A loop that goes through the turns of another from last to first. It carries the gradient of each
// carried value, and sums that of each fixed one.
class ReverseLoop {
 public:
  ReverseLoop(Builder& builder, Id forward)
      : builder_(builder),
        forward_(forward),
        node_(builder.node(forward)),
        carried_(size_t(carried_count(node_))),
        loop_{.turns = turn_count(node_), .turn = builder.input({SX_I64, {}})},
        forward_turn_(double(loop_.turns - 1) - Term{builder, loop_.turn}) {}

  Gradients differentiate(Mask wanted, const Gradients& of_results) {
    Mask seeded;
    for (const auto& gradient : of_results) seeded.push_back(gradient.has_value());
    const GraphUse use = loop_use(node_, seeded);
    const Ids history = carried_history(builder_, forward_);

    Ids arguments{forward_turn_};
    Gradients of_outputs(of_results.size());
    for (size_t i = 0; i < node_.operand_count; ++i) {
      const Type type = builder_.type(node_.operands[i]);
      arguments.push_back(i < carried_ ? unstack(history[i]) : node_.operands[i]);
      wanted[i] = use.inputs[i + 1] && (i < carried_ ? is_float(type.dtype) : wanted[i]);
      if (wanted[i] && i < carried_) of_outputs[i] = carry(of_results[i].value_or(zeros(type)));
    }
    for (size_t i = carried_; i < of_results.size(); ++i) {
      if (const auto stack = of_results[i]) of_outputs[i] = unstack(*stack);
    }
    wanted.insert(wanted.begin(), false);
    Rerun turn = through_graph(builder_, *node_.subgraphs[0], arguments, wanted, of_outputs);
    turn.gradients.erase(turn.gradients.begin());
    return close(turn);
  }

 private:
  Id zeros(const Type& type) { return builder_.full(type, 0); }
  Id unstack(Id stack) { return builder_.gather(stack, forward_turn_); }

  Id carry(Id first) {
    loop_.first.push_back(first);
    return loop_.carried.emplace_back(builder_.input(builder_.type(first)));
  }

  // What the forward loop has stacked is read back, not computed again.
  Ids reading_back(const Ids& values, const Ids& results) {
    const Ids stacks = builder_.results(forward_);
    const Ids varying = dependents(builder_, results, {loop_.turn});
    Ids computed, stored;
    for (size_t i = carried_; i < stacks.size(); ++i) {
      if (!std::ranges::binary_search(varying, results[i])) continue;
      computed.push_back(results[i]);
      stored.push_back(unstack(stacks[i]));
    }
    return substitute(builder_, values, computed, stored);
  }

  Gradients close(const Rerun& turn) {
    Ids shares;
    for (const auto& gradient : turn.gradients) {
      if (gradient) shares.push_back(*gradient);
    }
    if (shares.empty()) return turn.gradients;
    shares = reading_back(shares, turn.results);

    // Until the loop is closed, each carried input stands for its own last value.
    TurnSums sums(builder_, loop_, forward_turn_);
    Ids totals = loop_.carried;
    loop_.next.assign(shares.begin(), shares.begin() + std::ssize(totals));
    for (const Id share : std::span(shares).subspan(totals.size())) {
      if (const auto total = sums.defer(share)) {
        totals.push_back(*total);
      } else {
        totals.push_back(carry(zeros(builder_.type(share))));
        loop_.next.push_back(builder_.pointwise(SX_ADD, {totals.back(), share}));
      }
    }
    totals = substitute(builder_, totals, joined(loop_.carried, sums.stand_ins()),
                        close_loop(builder_, loop_));

    Gradients gradients = turn.gradients;
    auto total = totals.begin();
    for (auto& gradient : gradients) {
      if (gradient) gradient = *total++;
    }
    return gradients;
  }

  Builder& builder_;
  Id forward_;
  const sx_node& node_;
  size_t carried_;
  Recurrence loop_;
  Id forward_turn_;
};

bool passes_gradients(const sx_node& node) {
  return (node.subgraph_count != 0 || is_float(node.type.dtype)) && node.op != SX_STOP_GRADIENT;
}

class Sweep {
 public:
  Sweep(Builder& builder, const Ids& outputs, const Ids& variables)
      : builder_(builder),
        order_(builder.ancestors(outputs)),
        active_(variables.begin(), variables.end()) {
    for (const Id id : order_) {
      const sx_node& node = builder.node(id);
      if (!passes_gradients(node)) continue;
      if (std::ranges::any_of(operands(node), [&](Id x) { return wants(x); })) active_.insert(id);
    }
  }

  void accumulate(Id id, std::optional<Id> share) {
    if (!share || !wants(id) || is_uniform(builder_, *share, 0)) return;
    if (builder_.node(*share).op == SX_PAD) {
      padded_shares_[id].push_back(*share);
    } else {
      add(id, *share);
    }
  }

  void run() {
    for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
      const sx_node& node = builder_.node(*id);
      if (!active_.contains(*id) || node.op == SX_RESULT) continue;
      const OriginScope scope(builder_, node.origin);
      if (node.subgraph_count == 0) {
        visit_primitive(*id, node);
      } else {
        visit_subgraph(*id, node);
      }
    }
  }

  // Complete once all of the node's users have been visited.
  std::optional<Id> gradient(Id id) {
    if (const auto padded = padded_shares_.extract(id))
      add(id, sum_of_padded(builder_, padded.mapped()));
    const auto found = gradients_.find(id);
    return found == gradients_.end() ? std::optional<Id>() : found->second;
  }

 private:
  bool wants(Id id) const { return active_.contains(id) && is_float(builder_.type(id).dtype); }

  void add(Id id, Id share) {
    const auto [total, is_first] = gradients_.emplace(id, share);
    if (!is_first) total->second = builder_.pointwise(SX_ADD, {total->second, share});
  }

  void visit_primitive(Id id, const sx_node& node) {
    const auto own = gradient(id);
    if (!own) return;
    for (size_t i = 0; i < node.operand_count; ++i) {
      const Id operand = node.operands[i];
      if (wants(operand)) accumulate(operand, operand_gradient(builder_, id, *own, i));
    }
  }

  void visit_subgraph(Id id, const sx_node& node) {
    Gradients of_results;
    for (const Id result : builder_.results(id)) of_results.push_back(gradient(result));
    if (of_results == Gradients(of_results.size())) return;
    Mask wanted;
    for (const Id operand : operands(node)) wanted.push_back(wants(operand));
    const Gradients shares = node.op == SX_LOOP
                                 ? ReverseLoop(builder_, id).differentiate(wanted, of_results)
                                 : through_composite(builder_, id, wanted, of_results);
    for (size_t i = 0; i < shares.size(); ++i) accumulate(node.operands[i], shares[i]);
  }

  Builder& builder_;
  Ids order_;
  std::unordered_set<Id> active_;  // what depends on a variable through floats
  std::unordered_map<Id, Id> gradients_;
  std::unordered_map<Id, Ids> padded_shares_;  // as slices give them; not yet in `gradients_`
};

}  // namespace

Ids differentiate(Builder& builder, const Ids& outputs, const Ids& cotangents,
                  const Ids& variables) {
  Sweep sweep(builder, outputs, variables);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (builder.type(cotangents.at(i)) != builder.type(outputs[i])) {
      throw std::logic_error("a cotangent must have the type of its output");
    }
    sweep.accumulate(outputs[i], cotangents[i]);
  }
  sweep.run();
  Ids gradients;
  for (const Id variable : variables) {
    const auto found = sweep.gradient(variable);
    gradients.push_back(found ? *found : builder.full(builder.type(variable), 0));
  }
  return gradients;
}

std::unordered_set<Id> reached_by_gradient(const Builder& builder, Id output) {
  std::unordered_set<Id> reached{output};
  for (Ids waiting{output}; !waiting.empty();) {
    const sx_node& node = builder.node(waiting.back());
    waiting.pop_back();
    if (!passes_gradients(node)) continue;
    for (const Id operand : operands(node)) {
      if (reached.insert(operand).second) waiting.push_back(operand);
    }
  }
  return reached;
}

}  // namespace sx::ir
