// Convolution and its two gradients. Each relates images, kernels and an output, and computes one
// of the three from the others.
#include <fmt/core.h>

#include "plugins/cudnn/work.hpp"

namespace sx::cudnn {
namespace {

using Place = Tensor::Place;

enum Role { images, kernels, settings, result_gradient };

// cuDNN names the channels second, and its fast kernels want them last in memory.
Tensor channels_last(const Type& type, const Shape& dims) {
  return {type.dtype == SX_BF16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT, dims,
          strides_of(dense_layout({type.dtype, dims}, {0, 2, 3, 1}))};
}

// From [batch height width channels].
Tensor as_images(sx_layout& layout) {
  layout = row_major(layout.type);
  const int64_t* n = layout.type.dims;
  return channels_last(layout.type, {n[0], n[3], n[1], n[2]});
}

// From [groups height width inputs outputs].
Tensor as_kernels(sx_layout& layout) {
  layout = dense_layout(layout.type, {0, 4, 1, 2, 3});
  const int64_t* n = layout.type.dims;
  return channels_last(layout.type, {n[0] * n[4], n[3], n[1], n[2]});
}

// [stride padding dilation], each for the height and the width. Where all six are equal, they come
// as a view of one.
std::optional<Window> window_of(const sx_graph& graph, Id id) {
  const sx_node* node = &node_at(graph, id);
  const bool is_uniform = node->op != SX_CONSTANT;
  while (node->op == SX_BROADCAST || node->op == SX_RESHAPE)
    node = &node_at(graph, node->operands[0]);
  if (node->op != SX_CONSTANT || node->attribute_count != (is_uniform ? 1 : 6)) return std::nullopt;
  Shape numbers(attributes(*node).begin(), attributes(*node).end());
  numbers.resize(6, numbers[0]);
  return Window{{numbers[0], numbers[1]}, {numbers[2], numbers[3]}, {numbers[4], numbers[5]}};
}

}  // namespace

std::optional<Work> convolution(const sx_offer& offer) {
  const sx_node& node = node_of(offer);
  const std::optional<Window> window = window_of(*offer.graph, node.operands[settings]);
  if (!window) return std::nullopt;
  const bool is_forward = node.name == std::string_view(convolution_name);
  const bool gives_images = node.name == std::string_view(image_gradient_name);
  const Role computed = is_forward ? result_gradient : gives_images ? images : kernels;

  Graph graph;
  std::vector<TensorId> tensors;
  for (const Role role : {images, kernels, result_gradient}) {
    sx_layout& layout = role == computed ? offer.results[0] : offer.operands[role];
    if (layout.type.dtype != offer.results[0].type.dtype) return std::nullopt;
    Tensor tensor = role == kernels ? as_kernels(layout) : as_images(layout);
    tensor.place = role == computed ? Place::result : Place::operand;
    tensor.at = role == computed ? 0 : role;
    tensors.push_back(graph.add(tensor));
  }
  offer.operands[settings].is_unread = 1;
  if (!is_forward) offer.operands[computed].is_unread = 1;
  graph.convolve(is_forward     ? CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR
                 : gives_images ? CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR
                                : CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                 tensors[0], tensors[1], tensors[2], *window);
  return Work{graph, fmt::format("stride {}, padding {}, dilation {}", to_string(window->stride),
                                 to_string(window->padding), to_string(window->dilation))};
}

}  // namespace sx::cudnn
