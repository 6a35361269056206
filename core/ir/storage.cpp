#include "core/ir/storage.hpp"

#include <cstring>

namespace sx::ir {

template <class Item>
const Item* NodeStorage::keep(const Item* items, size_t count) {
  if (count == 0) return nullptr;
  Item* kept = std::pmr::polymorphic_allocator<Item>(&arena_).allocate(count);
  std::copy_n(items, count, kept);
  return kept;
}

sx_node NodeStorage::keep(sx_node node) {
  node.operands = keep(node.operands, node.operand_count);
  node.attributes = keep(node.attributes, node.attribute_count);
  node.subgraphs = keep(node.subgraphs, node.subgraph_count);
  node.name = keep(node.name, std::strlen(node.name) + 1);
  for (const sx_graph* subgraph : std::span(node.subgraphs, node.subgraph_count))
    subgraphs_.push_back(static_cast<const StoredGraph*>(subgraph)->shared_from_this());
  return node;
}

StoredGraph::StoredGraph(size_t inputs, size_t nodes_in_all, Ids output_ids)
    : sx_graph{}, outputs_(std::move(output_ids)) {
  size = sizeof(sx_graph);
  node_stride = sizeof(sx_node);
  input_count = uint32_t(inputs);
  output_count = uint32_t(outputs_.size());
  outputs = outputs_.data();
  nodes_.reserve(nodes_in_all);
}

void StoredGraph::append(const sx_node& node) {
  nodes_.push_back(storage_.keep(node));
  nodes = nodes_.data();
  node_count = uint32_t(nodes_.size());
}

}  // namespace sx::ir
