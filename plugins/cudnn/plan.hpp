// A graph, compiled by cuDNN for one GPU.
#pragma once

#include <variant>

#include "plugins/cudnn/graph.hpp"

namespace sx::cudnn {

// An open one, or a descriptor of its properties, which is enough to plan but not to run.
using Gpu = std::variant<cudnnHandle_t, Descriptor>;

class Plan {
 public:
  // With cuDNN's first choice among the engines that give the same bits each time, or a Refusal.
  Plan(Graph graph, const Gpu& gpu);

  const Graph& graph() const { return graph_; }
  int64_t workspace_bytes() const;

  void run(cudnnHandle_t handle, const sx_call& call) const;

 private:
  Graph graph_;
  Descriptor plan_;
};

}  // namespace sx::cudnn
