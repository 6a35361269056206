#include "backends/common/fuse.hpp"

#include <numeric>
#include <set>

namespace sx::backend {
namespace {

constexpr size_t most_members = 32;
constexpr int most_group_cost = 1024;
constexpr size_t most_siblings_tried = 4;
constexpr int most_added_cost = 7;  // of two additions, with their casts and reshapes

bool stands_alone(sx_op op) { return op >= SX_CUMSUM && op != SX_MATMUL && op != SX_GATHER; }
bool is_heavy(sx_op op) { return op == SX_MATMUL || op == SX_COMPOSITE || op == SX_LOOP; }

// How many times running a broadcast repeats each element, or 0 if it repeats longer runs.
int64_t repeat_of(const Type& from, const Type& to) {
  int64_t repeat = 1;
  for (int axis = 0; axis < to.rank; ++axis) {
    if (repeat > 1 && from.dims[axis] > 1) return 0;
    repeat *= to.dims[axis] / from.dims[axis];
  }
  return repeat;
}

class Fuser {
 public:
  explicit Fuser(const Flow& flow)
      : flow_(flow), readers_(flow.values.size()), is_state_(flow.values.size()) {
    fusion_.roots = choose_roots(flow);
    fusion_.group_of.assign(flow.values.size(), -1);
    fusion_.is_stored.assign(flow.values.size(), false);
    for (const Output& output : flow.outputs) {
      if (output.value == no_value) continue;
      fusion_.is_stored[output.value] = true;
      is_state_[output.value] = output.replaces != no_value;
    }
  }

  Fusion run() && {
    for (const ValueId id : order()) {
      const sx_op op = flow_[id].op;
      const bool is_given = op == SX_INPUT || op == SX_CONSTANT || op == SX_RESULT;
      if (fusion_.roots.is_root[id] && fusion_.roots.uses[id] > 0 && !is_given) place(id);
    }
    return std::move(fusion_);
  }

 private:
  // Light work runs as soon as the heavy work that it needs has, while that is still in cache;
  // and what depends on data alone runs first, so that it never splits a kernel in two.
  std::vector<ValueId> order() const {
    std::vector<ValueId> ids(flow_.values.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::vector<ValueId> phase(ids.size());
    for (const ValueId id : ids) {
      if (is_heavy(flow_[id].op) || flow_[id].is_repeat) phase[id] = id;
      for (const ValueId operand : flow_[id].operands)
        phase[id] = std::max(phase[id], phase[operand]);
    }
    std::ranges::stable_sort(ids, {}, [&](ValueId id) { return phase[id]; });
    if (flow_.is_program) put_states_after_checks(ids);
    return ids;
  }

  // A state that is computed before the last check must wait in a copy.
  void put_states_after_checks(std::vector<ValueId>& ids) const {
    std::vector<bool> waits = is_state_;
    for (const ValueId id : ids) {
      for (const ValueId operand : flow_[id].operands) waits[id] = waits[id] || waits[operand];
    }
    const auto is_free_check = [&](ValueId id) { return may_fault(flow_[id]) && !waits[id]; };
    const auto after_checks = std::find_if(ids.rbegin(), ids.rend(), is_free_check).base();
    std::stable_partition(ids.begin(), after_checks, [&](ValueId id) { return !waits[id]; });
  }

  // A slice's elements are anywhere in its operand, but are those of a broadcast's source again if
  // the slice only undid the broadcast, as in a short reduction.
  struct Path {
    ValueId id;
    int64_t repeat;
    ValueId slice = no_value;
    auto operator<=>(const Path&) const = default;
  };

  Path follow(Path path) const {
    const Value& value = flow_[path.id];
    if (is_pointwise(value.op) || is_reduction(value.op)) return path;
    if (value.op == SX_BROADCAST) {
      const Type& source = flow_[value.operands[0]].type;
      if (path.slice == no_value) return {path.id, path.repeat * repeat_of(source, value.type)};
      return {path.id, source.shape() == flow_[path.slice].type.shape() ? path.repeat : 0};
    }
    if (path.slice != no_value || path.repeat == 0) return {path.id, 0};
    if (value.op == SX_SLICE) return {path.id, path.repeat, path.id};
    return {path.id, value.op == SX_RESHAPE ? path.repeat : 0};
  }

  std::vector<Read> reads_of(ValueId id) const {
    std::set<Read> reads;
    std::set<Path> seen;
    for (std::vector<Path> waiting{{id, 1}}; !waiting.empty();) {
      Path path = follow(waiting.back());
      waiting.pop_back();
      for (const ValueId operand : flow_[path.id].operands) {
        path.id = operand;
        if (fusion_.roots.is_root[operand]) {
          reads.insert({operand, path.slice == no_value ? path.repeat : 0});
        } else if (seen.insert(path).second) {
          waiting.push_back(path);
        }
      }
    }
    return {reads.begin(), reads.end()};
  }

  // The sweep that a root would have alone.
  Group sweep_of(ValueId id) const {
    const Value& value = flow_[id];
    if (stands_alone(value.op)) return {};
    const int64_t count = flow_.count(is_reduction(value.op) ? value.operands[0] : id);
    if (value.op == SX_MATMUL)
      return {.count = count, .columns = value.type.dims[value.type.rank - 1]};
    if (value.fold == Fold::each_row) return {.count = count, .columns = count / flow_.count(id)};
    return {.count = count, .columns = value.fold == Fold::each_column ? flow_.count(id) : 0};
  }

  bool can_join(ValueId id, const std::vector<Read>& reads, int number) const {
    const Group& group = fusion_.groups[number];
    const Group own = sweep_of(id);
    if (group.count == 0 || group.members.size() >= most_members) return false;
    if (group.cost + fusion_.roots.cost[id] > most_group_cost) return false;

    const bool has_product = flow_[group.members[0]].op == SX_MATMUL;
    const bool is_per_row = !is_reduction(flow_[id].op) && own.count * group.columns == group.count;
    if (own.count != group.count && (!is_per_row || has_product)) return false;
    if (own.columns != 0 && group.columns != 0 && own.columns != group.columns) return false;
    if (has_product && flow_[id].fold == Fold::each_row) return false;
    const bool is_addition =
        !is_reduction(flow_[id].op) && fusion_.roots.cost[id] <= most_added_cost;
    if (has_product && flow_.target->products_only_add && !is_addition) return false;

    return std::ranges::all_of(reads, [&](const Read& read) {
      if (fusion_.group_of[read.root] != number) return true;
      const Fold fold = flow_[read.root].fold;
      const bool is_ready = fold == Fold::none || fold == Fold::each_row;
      return is_ready && read.repeat != 0;
    });
  }

  // In step, or through a slice, as a recurrent layer's gates do.
  bool sweeps_over(ValueId id, const Read& read) const {
    return read.repeat == 1 || (read.repeat == 0 && flow_.count(read.root) > sweep_of(id).count);
  }

  // No cycle can form, since a root joins no group that runs before one that it reads. It tries
  // the last of those, then later ones that sweep over the same memory.
  int find_group(ValueId id, const std::vector<Read>& reads) const {
    if (stands_alone(flow_[id].op) || flow_[id].op == SX_MATMUL) return -1;
    int last_read = -1;
    for (const Read& read : reads) last_read = std::max(last_read, fusion_.group_of[read.root]);
    const int latest = int(fusion_.groups.size()) - 1;
    const int earliest =
        std::max({last_read, flow_[id].is_repeat ? latest : 0, is_state_[id] ? last_check_ : 0, 0});
    if (last_read == earliest && can_join(id, reads, last_read)) return last_read;
    for (const Read& read : reads) {
      if (!sweeps_over(id, read)) continue;
      const std::vector<int>& siblings = readers_[read.root];
      for (size_t i = 1; i <= std::min(siblings.size(), most_siblings_tried); ++i) {
        const int sibling = siblings[siblings.size() - i];
        if (sibling >= earliest && can_join(id, reads, sibling)) return sibling;
      }
    }
    return -1;
  }

  void place(ValueId id) {
    const std::vector<Read> reads = reads_of(id);
    int number = find_group(id, reads);
    if (number < 0) {
      number = int(fusion_.groups.size());
      fusion_.groups.push_back(sweep_of(id));
    }
    Group& group = fusion_.groups[number];
    group.members.push_back(id);
    group.columns = std::max(group.columns, sweep_of(id).columns);
    group.cost += fusion_.roots.cost[id];
    fusion_.group_of[id] = number;
    for (const ValueId result : flow_[id].results) fusion_.group_of[result] = number;
    if (may_fault(flow_[id])) last_check_ = number;

    for (const Read& read : reads) {
      if (fusion_.group_of[read.root] == number) continue;
      group.reads.push_back(read);
      fusion_.is_stored[read.root] = true;
      if (sweeps_over(id, read)) readers_[read.root].push_back(number);
    }
  }

  const Flow& flow_;
  Fusion fusion_;
  std::vector<std::vector<int>> readers_;  // the groups that sweep over each root
  std::vector<bool> is_state_;
  int last_check_ = -1;  // state is best written after it, where that can be done in place
};

}  // namespace

Fusion fuse(const Flow& flow) { return Fuser(flow).run(); }

}  // namespace sx::backend
