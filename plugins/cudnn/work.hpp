// The operators that cuDNN runs, as its graphs.
#pragma once

#include <sexpgpu/pack.hpp>

#include "plugins/cudnn/graph.hpp"

namespace sx::cudnn {

inline constexpr const char* attention_name = "sexpgpu/nn:attention";
inline constexpr const char* attention_backward_name = "sexpgpu/nn:attention-backward";
inline constexpr const char* convolution_name = "sexpgpu/nn:convolution";
inline constexpr const char* image_gradient_name = "sexpgpu/nn:convolution-image-gradient";
inline constexpr const char* kernel_gradient_name = "sexpgpu/nn:convolution-kernel-gradient";

inline constexpr std::array<const char*, 6> operators{attention_name,       attention_backward_name,
                                                      convolution_name,     image_gradient_name,
                                                      kernel_gradient_name, nullptr};

struct Work {
  Graph graph;
  std::string summary;
  int64_t likely_workspace_bytes = 0;  // for a plan that is described with no GPU to ask
};

// Each of these gives nothing for a node that cuDNN cannot run, and else sets the offer's layouts.
std::optional<Work> attention(const sx_offer& offer);
std::optional<Work> convolution(const sx_offer& offer);

inline std::optional<Work> work_for(const sx_offer& offer) {
  const bool is_attention = std::string_view(node_of(offer).name).starts_with(attention_name);
  return is_attention ? attention(offer) : convolution(offer);
}

}  // namespace sx::cudnn
