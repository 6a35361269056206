// Attention as the graphs that cuDNN has fused kernels for.
#pragma once

#include "plugins/cudnn/graph.hpp"

namespace sx::cudnn {

inline constexpr const char* attention_name = "sexpgpu/nn:attention";
inline constexpr const char* attention_backward_name = "sexpgpu/nn:attention-backward";

// A node that cuDNN can run.
struct Work {
  Graph graph;
  const char* summary;
  int64_t likely_workspace_bytes;  // for a plan that is described with no GPU to ask
};

// Also sets the offer's layouts.
std::optional<Work> attention(const sx_offer& offer);

}  // namespace sx::cudnn
