// Where the arrays that nodes point to live.
#pragma once

#include <memory_resource>

#include "core/ir/graph.hpp"

namespace sx::ir {

class NodeStorage {
 public:
  // `node`, with arrays, name and subgraphs that last as long as this does.
  sx_node keep(sx_node node);

 private:
  template <class Item>
  const Item* keep(const Item* items, size_t count);

  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Graph> subgraphs_;
};

// What every Graph points to.
class StoredGraph : public sx_graph, public std::enable_shared_from_this<StoredGraph> {
 public:
  StoredGraph(size_t inputs, size_t nodes_in_all, Ids output_ids);
  void append(const sx_node& node);

 private:
  NodeStorage storage_;
  std::vector<sx_node> nodes_;
  Ids outputs_;
};

}  // namespace sx::ir
