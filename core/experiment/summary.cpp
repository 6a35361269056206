#include "core/experiment/summary.hpp"

namespace sx::experiment {

int64_t batch_bytes(const data::LoaderSpec& loader) {
  int64_t bytes = 0;
  for (const data::FieldSpec& field : loader.fields)
    bytes += loader.batch_size * field.type.bytes();
  return bytes;
}

Memory memory_of(const Traced& traced, int64_t working_bytes) {
  Memory memory{.activations = working_bytes};
  for (const State& state : traced.states) {
    (state.is_parameter ? memory.parameters : memory.optimizer) += state.type.bytes();
  }
  memory.data =
      traced.file.settings.microbatches / traced.ranks * batch_bytes(traced.file.train_loader);
  if (const auto& evaluation = traced.file.eval_loader) memory.data += batch_bytes(*evaluation);
  return memory;
}

double flops_of(const sx_graph& graph) {
  double flops = 0;
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (node.op == SX_MATMUL) {
      const int64_t inner = type_at(graph, node.operands[0]).shape().back();
      flops += 2 * double(Type(node.type).count()) * double(inner);
    } else if (node.subgraph_count > 0) {
      flops +=
          flops_of(*node.subgraphs[0]) * (node.op == SX_LOOP ? double(ir::turn_count(node)) : 1);
    }
  }
  return flops;
}

int64_t parameter_elements(const Traced& traced) {
  return memory_of(traced, 0).parameters / size_of(SX_F32);
}

int64_t elements_of(const Traced& traced, const Group& group) {
  int64_t count = 0;
  for (const size_t i : group.members) count += traced.states[i].type.count();
  return count;
}

std::optional<std::string> warning_on_unreached(const Traced& traced) {
  const auto first = std::ranges::find_if(traced.parameters, &Parameter::is_skipped);
  if (first == traced.parameters.end()) return {};
  const auto others = std::ranges::count_if(traced.parameters, &Parameter::is_skipped) - 1;
  return "warning: no gradient reaches " + first->name +
         (others > 0 ? " or " + std::to_string(others) + " more" : "") +
         "; if that is meant, say so with (group frozen ...)";
}

std::string describe(const Group& group) {
  if (group.optimizer == nullptr) return group.is_buffers ? "updated by their layers" : "frozen";
  std::string text = '(' + lang::show((*group.optimizer)["kind"]);
  for (const lang::Value& item : (*group.optimizer)["settings"].list()->items) {
    text += ' ' + (item.function() != nullptr ? "<schedule>" : lang::show(item));
  }
  return text + ')';
}

}  // namespace sx::experiment
