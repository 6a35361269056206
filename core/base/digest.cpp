#include "core/base/digest.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <memory>
#include <sexpgpu/graph.hpp>

namespace sx {

// Each node is known by its operands' digests, so the order of the nodes does not count.
Digest& Digest::add(const sx_graph& graph) {
  constexpr std::array commutative{SX_ADD, SX_MUL, SX_MAXIMUM, SX_MINIMUM, SX_EQUAL, SX_AND, SX_OR};
  std::vector<uint64_t> digests;
  std::vector<uint64_t> parts;
  const auto gather = [&](std::span<const Id> ids) {
    parts.clear();
    for (const Id id : ids) parts.push_back(digests[id]);
  };
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    gather(operands(node));
    if (std::ranges::count(commutative, node.op) > 0) std::ranges::sort(parts);
    Digest digest(node.op);
    digest.add(std::as_bytes(std::span(parts))).add(std::as_bytes(std::span(&node.type, 1)));
    if (node.op != SX_IDENTITY) digest.add(std::as_bytes(attributes(node)));
    if (node.op == SX_COMPOSITE) digest.add(node.name);
    for (const sx_graph* subgraph : std::span(node.subgraphs, node.subgraph_count))
      digest.add(*subgraph);
    digests.push_back(digest.value());
  }
  gather(outputs(graph));
  return add(std::as_bytes(std::span(parts)));
}

std::string Digest::text() const { return fmt::format("{:016x}", value_); }

Digest& Digest::add(std::span<const std::byte> bytes) {
  value_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), value_);
  return *this;
}

Digest& Digest::add_pieces(const std::function<void(const Take&)>& give) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset_withSeed(state.get(), value_);
  give(
      [&](std::string_view piece) { XXH3_64bits_update(state.get(), piece.data(), piece.size()); });
  value_ = XXH3_64bits_digest(state.get());
  return *this;
}

}  // namespace sx
