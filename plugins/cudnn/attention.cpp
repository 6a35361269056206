// Attention as the graphs that cuDNN has fused kernels for. It finds them by matching operations,
// so the order of those here is not free.
#include <cmath>

#include "plugins/cudnn/masks.hpp"
#include "plugins/cudnn/work.hpp"

namespace sx::cudnn {
namespace {

using Place = Tensor::Place;

enum Operand { query, key, value, mask, keep, out, lse, out_gradient };

constexpr int64_t vector_elements = 8;  // of bf16, in 16 bytes
constexpr int64_t most_features = 128;  // on every GPU
constexpr size_t last_version_that_needs_padding = 91500;

bool has_whole_vectors(const sx_layout& layout) {
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t stride = layout.strides[axis];
    if (layout.type.dims[axis] > 1 && (stride == 0 || stride % vector_elements != 0)) return false;
  }
  return layout.strides[3] == 1;
}

// From [batch time heads d] to [batch heads time d].
Tensor by_head(sx_layout& layout, Place place, int64_t number) {
  const sx_layout dense = row_major(layout.type);
  if (!has_whole_vectors(layout)) layout = dense;
  Tensor tensor{.dtype = CUDNN_DATA_BFLOAT16, .place = place, .at = number};
  for (const int axis : {0, 2, 1, 3}) {
    tensor.dims.push_back(layout.type.dims[axis]);
    tensor.strides.push_back((layout.type.dims[axis] > 1 ? layout : dense).strides[axis]);
  }
  return tensor;
}

// From [batch heads time] to [batch heads time 1].
Tensor by_row(sx_layout& layout, Place place, int64_t number) {
  layout = row_major(layout.type);
  Shape dims = Type(layout.type).shape();
  dims.push_back(1);
  return {CUDNN_DATA_FLOAT, dims, strides_of(dims), place, number};
}

class Writer {
 public:
  Writer(const sx_offer& offer, bool is_causal)
      : offer_(offer),
        is_causal_(is_causal),
        q_(graph_.add(operand(query))),
        k_(graph_.add(flipped(operand(key)))),
        scale_(graph_.scalar(float(1 / std::sqrt(offer.operands[query].type.dims[3])))) {}

  Graph forward() && {
    const TensorId scores = masked(scaled(graph_.matmul(q_, k_)));
    const TensorId peak = graph_.reduce_rows(CUDNN_REDUCE_TENSOR_MAX, scores);
    const TensorId powers = apply(CUDNN_POINTWISE_EXP, apply(CUDNN_POINTWISE_SUB, scores, peak));
    const TensorId total = graph_.reduce_rows(CUDNN_REDUCE_TENSOR_ADD, powers);
    graph_.store(apply(CUDNN_POINTWISE_ADD, peak, apply(CUDNN_POINTWISE_LOG, total)),
                 by_row(offer_.results[1], Place::result, 1));
    const TensorId weights = apply(CUDNN_POINTWISE_DIV, powers, total);
    graph_.set_dtype(weights, CUDNN_DATA_BFLOAT16);
    store(0, graph_.matmul(weights, graph_.add(operand(value))));
    return std::move(graph_);
  }

  // Storing dq straight from its product, with no f32 sum in memory, selects the kernel that has no
  // atomic additions.
  Graph backward() && {
    const TensorId dout = graph_.add(operand(out_gradient));
    const TensorId dots = graph_.reduce_rows(
        CUDNN_REDUCE_TENSOR_ADD, apply(CUDNN_POINTWISE_MUL, dout, graph_.add(operand(out))));
    const TensorId delta = apply(CUDNN_POINTWISE_MUL, dots, graph_.scalar(1));
    graph_.store_in_workspace(delta);

    const TensorId shift = graph_.add(by_row(offer_.operands[lse], Place::operand, lse));
    const TensorId scores = apply(CUDNN_POINTWISE_SUB, scaled(graph_.matmul(q_, k_)), shift);
    const TensorId p = apply(CUDNN_POINTWISE_EXP, masked(scores));
    store(2, graph_.matmul(graph_.flip(p, CUDNN_DATA_BFLOAT16), dout));

    const TensorId dp = graph_.matmul(dout, graph_.add(flipped(operand(value))));
    const TensorId dscores =
        scaled(apply(CUDNN_POINTWISE_MUL, apply(CUDNN_POINTWISE_SUB, dp, delta), p));
    store(1, graph_.matmul(graph_.flip(dscores, CUDNN_DATA_BFLOAT16), q_));
    store(0, graph_.matmul(dscores, graph_.flip(k_, CUDNN_DATA_FLOAT)));
    return std::move(graph_);
  }

 private:
  template <class... Inputs>
  TensorId apply(cudnnPointwiseMode_t mode, Inputs... inputs) {
    return graph_.pointwise(mode, {inputs...});
  }

  Tensor operand(Operand which) { return by_head(offer_.operands[which], Place::operand, which); }

  void store(int result, TensorId id) {
    graph_.store(id, by_head(offer_.results[result], Place::result, result));
  }

  TensorId scaled(TensorId x) { return apply(CUDNN_POINTWISE_MUL, x, scale_); }

  TensorId masked(TensorId scores) {
    if (!is_causal_) return scores;
    const TensorId rows = graph_.indices(scores, 2);
    const TensorId is_seen = apply(CUDNN_POINTWISE_CMP_GE, rows, graph_.indices(scores, 3));
    return apply(CUDNN_POINTWISE_BINARY_SELECT, scores, graph_.scalar(-INFINITY), is_seen);
  }

  const sx_offer& offer_;
  bool is_causal_;
  Graph graph_;
  TensorId q_, k_, scale_;
};

bool has_supported_types(const sx_offer& offer) {
  const auto is_supported = [](const sx_layout& it) {
    return it.type.dtype == (it.type.rank == 4 ? SX_BF16 : SX_F32);
  };
  const Type q = offer.operands[query].type;
  return std::ranges::all_of(operands(offer).first(mask), is_supported) &&
         std::ranges::all_of(operands(offer).subspan(out), is_supported) &&
         std::ranges::all_of(results(offer), is_supported) && q.dims[3] % vector_elements == 0 &&
         q.dims[3] <= most_features && q.dims[1] > 1 && offer.operands[key].type.dims[1] > 1;
}

}  // namespace

std::optional<Work> attention(const sx_offer& offer) {
  const sx_node& node = node_of(offer);
  const bool causal = is_causal(*offer.graph, node.operands[mask]);
  if (!has_supported_types(offer) || !is_all_ones(*offer.graph, node.operands[keep]) ||
      !(causal || is_all_ones(*offer.graph, node.operands[mask]))) {
    return std::nullopt;
  }
  offer.operands[mask].is_unread = offer.operands[keep].is_unread = 1;
  const char* summary = causal ? "causal" : "unmasked";
  if (node.name == std::string_view(attention_name))
    return Work{Writer(offer, causal).forward(), summary};

  const Type pairs = offer.operands[mask].type;
  if (pairs.dims[3] % 128 != 0 &&
      SX_NVIDIA(cudnn, cudnnGetVersion)() <= last_version_that_needs_padding) {
    return std::nullopt;
  }
  return Work{Writer(offer, causal).backward(), summary, pairs.count() * size_of(SX_BF16)};
}

}  // namespace sx::cudnn
