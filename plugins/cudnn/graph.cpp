#include "plugins/cudnn/graph.hpp"

namespace sx::cudnn {
namespace {

using Descriptors = std::vector<Descriptor>;

constexpr int64_t workspace_alignment = 256;

Tensor dense(const Shape& dims) { return {CUDNN_DATA_FLOAT, dims, strides_of(dims)}; }

Descriptor describe(const Tensor& tensor, int64_t unique_id) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, tensor.dtype)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.dims)
      .set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, unique_id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, int64_t{SX_KERNEL_ALIGNMENT})
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN,
           tensor.place == Tensor::Place::virtual_only)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, tensor.place == Tensor::Place::value)
      .finalize();
}

void fill_pointwise(Descriptor& to, const Operation& operation, const Descriptors& in,
                    const Descriptor& out) {
  const auto mode = cudnnPointwiseMode_t(operation.mode);
  Descriptor settings(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  settings.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
           mode == CUDNN_POINTWISE_CMP_GE ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT);
  if (mode == CUDNN_POINTWISE_GEN_INDEX)
    settings.set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, operation.axis);
  to.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, out);
  constexpr std::array names{CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  for (size_t i = 0; i < in.size(); ++i) to.set(names.at(i), in[i]);
}

void fill_matmul(Descriptor& to, const Descriptors& in, const Descriptor& out) {
  Descriptor settings(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  settings.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  to.set(CUDNN_ATTR_OPERATION_MATMUL_DESC, settings.finalize())
      .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, in[0])
      .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, in[1])
      .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, out);
}

void fill_reduction(Descriptor& to, const Operation& operation, const Descriptors& in,
                    const Descriptor& out) {
  Descriptor settings(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  settings.set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE,
           cudnnReduceTensorOp_t(operation.mode));
  to.set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, settings.finalize())
      .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, in[0])
      .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, out);
}

// The names of a convolution's settings, images, kernels, output, alpha and beta.
using ConvolutionNames = std::array<Descriptor::Name, 6>;
#define SX_NAMES(kind, x, w, y)                                                     \
  ConvolutionNames {                                                                \
    kind##_CONV_DESC, kind##_##x, kind##_##w, kind##_##y, kind##_ALPHA, kind##_BETA \
  }
constexpr auto forward_names = SX_NAMES(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD, X, W, Y);
constexpr auto data_names = SX_NAMES(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA, DX, W, DY);
constexpr auto filter_names = SX_NAMES(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER, X, DW, DY);

void fill_convolution(Descriptor& to, const ConvolutionNames& names, const Window& window,
                      const Descriptors& in, const Descriptor& out) {
  Descriptor settings(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  settings.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{2})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, window.stride)
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, window.padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, window.padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, window.dilation);
  to.set(names[0], settings.finalize())
      .set(names[1], in[0])
      .set(names[2], in[1])
      .set(names[3], out)
      .set(names[4], CUDNN_TYPE_FLOAT, 1.0F)
      .set(names[5], CUDNN_TYPE_FLOAT, 0.0F);
}

Descriptor describe(const Operation& operation, const Descriptors& tensors) {
  Descriptors in;
  for (const TensorId id : operation.inputs) in.push_back(tensors[id]);
  const Descriptor& out = tensors[operation.output];
  Descriptor to(operation.type);
  switch (operation.type) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      fill_pointwise(to, operation, in, out);
      break;
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: fill_matmul(to, in, out); break;
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      fill_reduction(to, operation, in, out);
      break;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      fill_convolution(to, forward_names, operation.window, in, out);
      break;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      fill_convolution(to, data_names, operation.window, in, out);
      break;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      fill_convolution(to, filter_names, operation.window, in, out);
      break;
    default:
      to.set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, in[0])
          .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, out);
  }
  return to.finalize();
}

}  // namespace

Tensor flipped(Tensor tensor) {
  std::swap(tensor.dims[2], tensor.dims[3]);
  std::swap(tensor.strides[2], tensor.strides[3]);
  return tensor;
}

TensorId Graph::add(const Tensor& tensor) {
  tensors_.push_back(tensor);
  return std::ssize(tensors_) - 1;
}

TensorId Graph::scalar(float value) {
  Tensor tensor = dense({1, 1, 1, 1});
  tensor.place = Tensor::Place::value;
  tensor.value = value;
  return add(tensor);
}

TensorId Graph::apply(Operation operation, const Tensor& output) {
  operation.output = add(output);
  return operations_.emplace_back(std::move(operation)).output;
}

TensorId Graph::matmul(TensorId a, TensorId b) {
  Shape dims = tensors_[a].dims;
  dims.back() = tensors_[b].dims.back();
  return apply({CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, {a, b}}, dense(dims));
}

TensorId Graph::pointwise(cudnnPointwiseMode_t mode, const std::vector<TensorId>& inputs) {
  Tensor output = dense(tensors_[inputs[0]].dims);
  if (mode == CUDNN_POINTWISE_CMP_GE) output.dtype = CUDNN_DATA_BOOLEAN;
  if (mode == CUDNN_POINTWISE_GEN_INDEX) output.dtype = CUDNN_DATA_INT32;
  return apply(
      {.type = CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, .inputs = inputs, .mode = mode},
      output);
}

TensorId Graph::indices(TensorId like, int64_t axis) {
  const TensorId id = pointwise(CUDNN_POINTWISE_GEN_INDEX, {like});
  operations_.back().axis = axis;
  return id;
}

TensorId Graph::reduce_rows(cudnnReduceTensorOp_t mode, TensorId x) {
  Shape dims = tensors_[x].dims;
  dims.back() = 1;
  return apply({.type = CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, .inputs = {x}, .mode = mode},
               dense(dims));
}

TensorId Graph::flip(TensorId x, cudnnDataType_t dtype) {
  return apply({CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, {x}},
               flipped({dtype, tensors_[x].dims, tensors_[x].strides}));
}

void Graph::convolve(cudnnBackendDescriptorType_t type, TensorId images, TensorId kernels,
                     TensorId out, const Window& window) {
  operations_.push_back(
      {.type = type, .inputs = {images, kernels}, .output = out, .window = window});
}

void Graph::store_in_workspace(TensorId id) {
  Tensor& tensor = tensors_[id];
  tensor.place = Tensor::Place::workspace;
  tensor.at = workspace_bytes_;
  const int64_t bytes = product(tensor.dims) * size_of(SX_F32);
  workspace_bytes_ += (bytes + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
}

Descriptor Graph::to_descriptor() const {
  Descriptors tensors;
  for (const Tensor& tensor : tensors_)
    tensors.push_back(describe(tensor, std::ssize(tensors) + 1));
  Descriptors operations;
  for (const Operation& operation : operations_) operations.push_back(describe(operation, tensors));
  return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations);
}

}  // namespace sx::cudnn
