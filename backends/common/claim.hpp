// Nodes that a kernel pack runs: offering them, arranging their operands, and calling the pack.
#pragma once

#include <memory>
#include <optional>
#include <sexpgpu/graph.hpp>

namespace sx::backend {

struct Flow;

struct Claim {
  // `addresses` are those of a step's buffers: the operands that are read, the results, and the
  // workspace if there is any. The rest are as in sx_call. Throws a NodeError if the pack fails.
  void run(std::span<void* const> addresses, void* stream, const void* fault) const;

  bool is_collective() const {
    return std::string_view(node->name).starts_with(SX_COLLECTIVE_PREFIX);
  }

  const sx_graph* graph;
  const sx_node* node;
  sx_claim terms;
  std::vector<std::optional<int64_t>> offsets;  // of each operand in its buffer, if it is read
  size_t result_count;
};

// Offers node `id` to the program's packs. If one takes it, adds it to the flow as an SX_COMPOSITE
// with a claim, between any copies that its layouts need, and returns its results.
std::optional<std::vector<int>> offer_to_packs(const sx_program& program, const sx_graph& graph,
                                               Id id, const std::vector<int>& arguments,
                                               Flow& flow);

}  // namespace sx::backend
