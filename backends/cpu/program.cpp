#include "backends/cpu/program.hpp"

#include "backends/common/arena.hpp"
#include "backends/cpu/codegen/blocks.hpp"

namespace sx::cpu {
namespace {

// The kernel's vectors run along the queries. A single one is better served by the definition.
bool has_several_queries(const sx_graph& graph, Id attention) {
  return type_at(graph, node_at(graph, attention).operands[0]).dims[1] > 1;
}

}  // namespace

Program::Program(backend::Plan planned, const Machine& machine) : plan(std::move(planned)) {
  for (const backend::Kernel& kernel : plan.kernels) {
    Writer writer(kernel, machine, modules);
    const int64_t tasks =
        std::visit([&](const auto& work) { return write(writer, work); }, kernel.work);
    entries.push_back({writer.function.finish(modules), tasks});
    scratch_bytes = std::max(
        scratch_bytes,
        backend::round_up(writer.scratch_floats * size_of(SX_F32), backend::buffer_alignment));
  }
}

std::string Program::code(size_t kernel) const {
  const std::string& own = modules.at(entries[kernel].name);
  std::string text = own;
  for (const auto& [name, module] : modules) {
    if (own.find("declare void @" + name) != std::string::npos) text.append("\n").append(module);
  }
  return text;
}

int64_t Program::private_arenas(int64_t threads) const {
  int64_t most_turns = 0;
  for (const backend::Step& step : plan.steps) {
    if (step.is_parallel) most_turns = std::max(most_turns, step.turns);
  }
  return std::min(most_turns, threads);
}

int64_t Program::working_bytes(int64_t threads) const {
  return plan.arena_bytes + threads * scratch_bytes + private_arenas(threads) * plan.private_bytes;
}

Program make_program(const sx_program& program, const Machine& machine) {
  const backend::Target target{
      .choose_block = [&](const auto& kernel) { return choose_block(kernel, machine); },
      .claims_attention = has_several_queries,
      .products_cast_inputs = true,
      .products_read_windows = true,
      .depth_parts = choose_depth_parts,
      .panel_width = [&](int64_t columns) { return choose_panel_width(columns, machine); },
      .unshared_work = unshared_work,
      .extra_bytes =
          [&](const auto& plan) {
            return Program(plan, machine).working_bytes(machine.threads) - plan.arena_bytes;
          },
  };
  return {backend::make_plan(program, target), machine};
}

}  // namespace sx::cpu
