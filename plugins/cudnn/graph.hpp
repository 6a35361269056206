// A graph of cuDNN's operations, as plain data. Equal graphs compare equal, and so share a plan.
#pragma once

#include <optional>
#include <sexpgpu/type.hpp>

#include "plugins/cudnn/descriptor.hpp"

namespace sx::cudnn {

using TensorId = int64_t;

struct Tensor {
  // A value is a scalar passed from the host. A virtual tensor is never in memory.
  enum class Place { operand, result, workspace, value, virtual_only };

  cudnnDataType_t dtype;
  Shape dims, strides;
  Place place = Place::virtual_only;
  int64_t at = 0;  // its number among the operands or results, or its offset in bytes
  float value = 0;

  bool operator==(const Tensor&) const = default;
};

// With its last two axes swapped, in the same memory.
Tensor flipped(Tensor tensor);

// Of a convolution, for the height and the width.
struct Window {
  Shape stride, padding, dilation;
  bool operator==(const Window&) const = default;
};

struct Operation {
  cudnnBackendDescriptorType_t type;
  std::vector<TensorId> inputs;
  TensorId output;
  int mode = 0;      // of a pointwise operation or a reduction
  int64_t axis = 0;  // whose indices are generated
  Window window;

  bool operator==(const Operation&) const = default;
};

// Operations give virtual f32 tensors, and compute in f32, except that indices are integers and
// comparisons booleans.
class Graph {
 public:
  TensorId add(const Tensor& tensor);
  TensorId scalar(float value);

  TensorId matmul(TensorId a, TensorId b);
  TensorId pointwise(cudnnPointwiseMode_t mode, const std::vector<TensorId>& inputs);
  TensorId indices(TensorId like, int64_t axis);
  TensorId reduce_rows(cudnnReduceTensorOp_t mode, TensorId x);
  TensorId flip(TensorId x, cudnnDataType_t dtype);

  // `type` says which of the three it computes.
  void convolve(cudnnBackendDescriptorType_t type, TensorId images, TensorId kernels, TensorId out,
                const Window& window);

  void set_dtype(TensorId id, cudnnDataType_t dtype) { tensors_[id].dtype = dtype; }
  void store(TensorId id, const Tensor& as) { tensors_[id] = as; }
  void store_in_workspace(TensorId id);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  bool is_f32() const { return tensors_[0].dtype == CUDNN_DATA_FLOAT; }
  int64_t workspace_bytes() const { return workspace_bytes_; }  // of its own tensors

  // An operation graph, not yet finalized. A tensor's unique id is its TensorId plus 1.
  Descriptor to_descriptor() const;

  bool operator==(const Graph&) const = default;

 private:
  TensorId apply(Operation operation, const Tensor& output);

  std::vector<Tensor> tensors_;
  std::vector<Operation> operations_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace sx::cudnn
