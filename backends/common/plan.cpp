#include "backends/common/plan.hpp"

#include <cstring>
#include <sexpgpu/numeric.hpp>

#include "backends/common/arena.hpp"
#include "backends/common/lower.hpp"
#include "backends/common/recompute.hpp"
#include "backends/common/translate.hpp"

namespace sx::backend {
namespace {

using BufferIds = std::vector<BufferId>;
constexpr BufferId no_buffer = -1;

// A flow, fused, and the buffers given to its values so far.
struct Scope {
  Scope(const Flow& lowered, BufferIds inputs)
      : flow(lowered),
        fusion(fuse(lowered)),
        buffers(std::move(inputs)),
        last_read(flow.values.size(), -1) {
    buffers.resize(flow.values.size(), no_buffer);
    for (int group = 0; group < int(fusion.groups.size()); ++group) {
      for (const Read& read : fusion.groups[group].reads) last_read[read.root] = group;
      if (may_fault(flow[fusion.groups[group].members[0]])) last_check = group;
    }
  }

  // Whether `value` can be written straight over the input that it replaces.
  bool can_overwrite(ValueId input, ValueId value) const {
    const int writer = fusion.group_of[value];
    if (last_read[input] != writer) return last_read[input] < writer;
    const Group& group = fusion.groups[writer];
    if (flow[value].fold != Fold::none || flow.count(value) != group.count) return false;
    return std::ranges::all_of(
        group.reads, [&](const Read& read) { return read.root != input || read.repeat == 1; });
  }

  const Flow& flow;
  Fusion fusion;
  BufferIds buffers;
  std::vector<int> last_read;  // the last group to read each value
  int last_check = -1;
};

class Planner {
 public:
  explicit Planner(const Target& target) : target_(target) {}

  Plan run(const sx_program& program, const Flow& flow) && {
    const sx_graph& graph = *program.graph;
    BufferIds inputs;
    BufferIds results;
    for (Id id = 0; id < graph.input_count; ++id) {
      inputs.push_back(add_buffer({Buffer::Place::input, type_at(graph, id).bytes(), id}));
    }
    for (Id i = 0; i < graph.output_count; ++i) {
      const Buffer own{Buffer::Place::output, type_at(graph, graph.outputs[i]).bytes(), i};
      results.push_back(i < program.state_count ? inputs[i] : add_buffer(own));
    }
    add_flow(flow, inputs, results);
    place_buffers(plan_);
    return std::move(plan_);
  }

 private:
  BufferId add_buffer(const Buffer& buffer) {
    plan_.buffers.push_back(buffer);
    return BufferId(plan_.buffers.size()) - 1;
  }

  BufferId add_temporary(int64_t bytes) { return add_buffer({Buffer::Place::arena, bytes}); }

  BufferId add_constant(const Value& value) {
    const int64_t start = round_up(int64_t(plan_.constants.size()), buffer_alignment);
    plan_.constants.resize(start + value.type.bytes());
    const int64_t size = size_of(value.type.dtype);
    for (int64_t i = 0; i < value.type.count(); ++i) {
      int64_t bits = value.attributes[i];
      const auto real = float(std::bit_cast<double>(bits));
      if (value.type.dtype == SX_F32) bits = std::bit_cast<uint32_t>(real);
      if (value.type.dtype == SX_BF16) bits = to_bf16(real);
      static_assert(std::endian::native == std::endian::little);
      std::memcpy(&plan_.constants[start + i * size], &bits, size);
    }
    return add_buffer({Buffer::Place::constant, value.type.bytes(), start});
  }

  BufferId buffer_of(Scope& scope, ValueId id) {
    const ValueId home = scope.flow.home(id);
    const Value& value = scope.flow[home];
    BufferId& buffer = scope.buffers[home];
    if (buffer != no_buffer) return buffer;
    if (value.op == SX_CONSTANT) return buffer = add_constant(value);
    return buffer = add_temporary(value.op == SX_CHECK ? int64_t(sizeof(CheckReport))
                                                       : value.type.bytes());
  }

  void launch(Kernel kernel, BufferIds buffers, std::vector<const sx_node*> nodes) {
    const auto [found, is_new] = kernel_numbers_.try_emplace(kernel, int(plan_.kernels.size()));
    if (is_new) plan_.kernels.push_back(std::move(kernel));
    plan_.steps.push_back(
        {Step::Kind::launch, std::move(buffers), found->second, std::move(nodes)});
  }

  void launch_copy(const Value& value, BufferIds buffers) {
    Kernel kernel = copy_kernel(value.type);
    std::get<Sweep>(kernel.work).block = target_.choose_block(kernel);
    launch(std::move(kernel), std::move(buffers), {value.node});
  }

  void launch_combine(const Value& value, int64_t parts, BufferIds buffers) {
    Kernel kernel = combine_kernel(value.op, value.type, parts);
    const int64_t columns =
        value.fold == Fold::total ? parts : target_.choose_block(kernel).columns;
    std::get<Sweep>(kernel.work).block = {kernel.extents[axis::row], columns};
    launch(std::move(kernel), std::move(buffers), {value.node});
  }

  void add_group(Scope& scope, int group) {
    auto [kernel, arguments] = translate(scope.flow, scope.fusion, group);
    BufferIds buffers;
    for (const ValueId id : arguments) buffers.push_back(buffer_of(scope, id));
    std::vector<const sx_node*> nodes;
    for (const ValueId id : scope.fusion.groups[group].members)
      nodes.push_back(scope.flow[id].node);

    // A fold over several blocks is left in parts, for a second kernel to combine.
    std::map<int, int64_t> parts_of;
    if (auto* sweep = std::get_if<Sweep>(&kernel.work)) {
      std::erase_if(sweep->stores, [&, &exprs = kernel.exprs](const Store& store) {
        const Expr& value = exprs[store.value];
        return value.kind == Kind::load && value.index == store.index &&
               buffers[value.number] == buffers[store.argument];
      });
      if (*sweep == Sweep{}) return;
      sweep->block = target_.choose_block(kernel);
      const int64_t blocks = block_count(kernel.extents, sweep->block);
      for (const BlockFold& fold : sweep->total_folds) parts_of[fold.argument] = blocks;
      for (const BlockFold& fold : sweep->column_folds) {
        parts_of[fold.argument] = blocks / column_blocks(kernel.extents, sweep->block);
      }
      std::erase_if(parts_of, [](const auto& entry) { return entry.second == 1; });
    }
    for (const auto& [argument, parts] : parts_of) {
      buffers[argument] = add_temporary(parts * scope.flow[arguments[argument]].type.bytes());
    }
    launch(std::move(kernel), buffers, nodes);
    for (const auto& [argument, parts] : parts_of) {
      const ValueId id = arguments[argument];
      launch_combine(scope.flow[id], parts, {buffers[argument], buffer_of(scope, id)});
    }
  }

  void add_call(Scope& scope, const Value& value) {
    BufferIds buffers;
    for (const ValueId id : value.operands) buffers.push_back(buffer_of(scope, id));
    for (const ValueId id : value.results) buffers.push_back(buffer_of(scope, id));
    if (const int64_t bytes = value.claim->terms.workspace_bytes; bytes > 0)
      buffers.push_back(add_temporary(bytes));
    plan_.steps.push_back({.kind = Step::Kind::call,
                           .buffers = buffers,
                           .nodes = {value.node},
                           .claim = value.claim});
  }

  void add_loop(Scope& scope, const Value& loop) {
    const int64_t turns = loop.attributes[0];
    const Flow& body = *loop.body;
    const BufferId turn = add_temporary(sizeof(int64_t));
    BufferIds inputs{turn};
    for (const ValueId id : loop.operands) inputs.push_back(buffer_of(scope, id));
    BufferIds lasting = inputs;
    BufferIds results;
    for (const ValueId id : loop.results) results.push_back(buffer_of(scope, id));
    lasting.insert(lasting.end(), results.begin(), results.end());

    const size_t start = plan_.steps.size();
    const size_t first_inside = plan_.buffers.size();
    plan_.steps.push_back({.kind = Step::Kind::loop_start,
                           .buffers = lasting,
                           .turns = turns,
                           .is_parallel = loop.is_parallel});
    add_flow(body, inputs, results);
    if (loop.is_parallel) {
      plan_.buffers[turn].is_private = true;
      for (Buffer& buffer : std::span(plan_.buffers).subspan(first_inside))
        buffer.is_private = buffer.place == Buffer::Place::arena;
    }
    plan_.steps.push_back(
        {.kind = Step::Kind::loop_end, .buffers = lasting, .turns = turns, .start = start});
  }

  // Outputs are computed in their destinations, unless that would spoil an input that is still
  // needed, or change state before the last check.
  void add_flow(const Flow& flow, const BufferIds& inputs, const BufferIds& results) {
    Scope scope(flow, inputs);
    std::vector<size_t> copied;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto [value, replaces] = flow.outputs[i];
      if (value == no_value) continue;
      const ValueId home = flow.home(value);
      const bool is_too_early = flow.is_program && scope.fusion.group_of[home] < scope.last_check;
      if (replaces == no_value || (!is_too_early && scope.can_overwrite(replaces, home))) {
        scope.buffers[home] = results[i];
      } else {
        copied.push_back(i);
      }
    }
    for (int group = 0; group < int(scope.fusion.groups.size()); ++group) {
      const Value& first = flow[scope.fusion.groups[group].members[0]];
      if (first.claim) {
        add_call(scope, first);
      } else if (first.op == SX_LOOP) {
        add_loop(scope, first);
      } else {
        add_group(scope, group);
      }
    }
    for (const size_t i : copied) {
      const ValueId value = flow.outputs[i].value;
      launch_copy(flow[value], {buffer_of(scope, value), results[i]});
    }
  }

  const Target& target_;
  Plan plan_;
  std::map<Kernel, int> kernel_numbers_;
};

}  // namespace

Plan make_plan(const sx_program& program, const Target& target) {
  const Flow flow = lower(program, target);
  Plan best = Planner(target).run(program, flow);
  if (program.working_limit == 0) return best;
  const auto fits = [&](const Plan& plan) {
    return plan.arena_bytes <= program.working_limit &&
           plan.arena_bytes + target.extra_bytes(plan) <= program.working_limit;
  };
  if (fits(best)) return best;
  const auto arenas_bytes = [](const Plan& plan) { return plan.arena_bytes + plan.private_bytes; };
  for (const Recipe recipe : recipes_for(flow)) {
    Plan plan = Planner(target).run(program, recompute(flow, recipe));
    if (fits(plan)) return plan;
    if (arenas_bytes(plan) < arenas_bytes(best)) best = std::move(plan);
  }
  return best;
}

}  // namespace sx::backend
