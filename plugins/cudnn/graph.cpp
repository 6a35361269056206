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
