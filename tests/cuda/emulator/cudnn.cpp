// A stand-in for cuDNN's graph API, written from its manual. It runs each operation as plain loops.
#pragma GCC visibility push(default)
#include <cudnn_graph.h>
#pragma GCC visibility pop

#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <sexpgpu/numeric.hpp>
#include <vector>

#include "tests/cuda/emulator/memory.hpp"
#include "tests/cuda/emulator/stream.hpp"

using namespace sx::emulator;

namespace {

using Name = cudnnBackendAttributeName_t;
using Index = std::array<int64_t, 4>;

constexpr int64_t workspace_bytes = 512;

// Values of EMULATED_CUDNN.
enum Health { sound, wrong_products, no_engines };
Health health() { return Health(setting("EMULATED_CUDNN", sound)); }

struct Descriptor {
  template <class Value>
  Value get(Name name, size_t position = 0) const {
    Value value;
    require(has(name) && (position + 1) * sizeof value <= attributes.at(name).size(),
            "an attribute is missing");
    std::memcpy(&value, &attributes.at(name)[position * sizeof value], sizeof value);
    return value;
  }
  bool has(Name name) const { return attributes.contains(name); }
  size_t count(Name name) const { return attributes.at(name).size() / sizeof(int64_t); }
  const Descriptor& part(Name name, size_t position = 0) const {
    return *std::bit_cast<const Descriptor*>(get<intptr_t>(name, position));
  }

  cudnnBackendDescriptorType_t type;
  std::map<Name, std::string> attributes;
};

Descriptor& of(cudnnBackendDescriptor_t it) { return *static_cast<Descriptor*>(it); }

struct Tensor {
  explicit Tensor(const Descriptor& it)
      : dims(it.get<Index>(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(it.get<Index>(CUDNN_ATTR_TENSOR_STRIDES)),
        is_bf16(it.get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_BFLOAT16) {}

  // An axis of size 1 broadcasts.
  int64_t position(const Index& at) const {
    int64_t sum = 0;
    for (size_t axis = 0; axis < at.size(); ++axis)
      sum += dims[axis] > 1 ? at[axis] * strides[axis] : 0;
    return sum;
  }
  int64_t span() const {
    return position({dims[0] - 1, dims[1] - 1, dims[2] - 1, dims[3] - 1}) + 1;
  }

  float read(int64_t at) const {
    return is_bf16 ? sx::from_bf16(static_cast<uint16_t*>(memory)[at])
                   : static_cast<float*>(memory)[at];
  }
  void write(int64_t at, double value) const {
    if (is_bf16) static_cast<uint16_t*>(memory)[at] = sx::to_bf16(float(value));
    if (!is_bf16) static_cast<float*>(memory)[at] = float(value);
  }
  float operator()(const Index& at) const { return read(position(at)); }

  void visit(const std::function<void(const Index&)>& action) const {
    for (int64_t i = 0; i < dims[0] * dims[1] * dims[2] * dims[3]; ++i)
      action({i / (dims[1] * dims[2] * dims[3]), i / (dims[2] * dims[3]) % dims[1],
              i / dims[3] % dims[2], i % dims[3]});
  }
  void fill(const std::function<double(const Index&)>& element) const {
    visit([&](const Index& at) { write(position(at), element(at)); });
  }

  Index dims, strides;
  bool is_bf16;  // else held as f32, whatever its dtype
  void* memory = nullptr;
};

class Execution {
 public:
  Execution(const Descriptor& graph, const Descriptor& arguments) : graph_(&graph) {
    for (size_t i = 0; i < arguments.count(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS); ++i) {
      void* address =
          std::bit_cast<void*>(arguments.get<intptr_t>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, i));
      const auto id = arguments.get<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, i);
      require(address != nullptr, "a tensor has no address");
      if (is_on_device(address)) {
        addresses_[id] = address;
      } else {
        values_[id] = {*static_cast<float*>(address)};
      }
    }
  }

  void run() {
    for (size_t i = 0; i < graph_->count(CUDNN_ATTR_OPERATIONGRAPH_OPS); ++i) {
      operation_ = &graph_->part(CUDNN_ATTR_OPERATIONGRAPH_OPS, i);
      switch (operation_->type) {
        case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: pointwise(); break;
        case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: matmul(); break;
        case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: reduce_rows(); break;
        case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: reshape(); break;
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
          convolve(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                   {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
                   2);
          break;
        case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
          convolve(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                   {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
                   0);
          break;
        default:
          convolve(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                   {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
                   1);
      }
    }
  }

 private:
  Tensor tensor(Name name) {
    const Descriptor& described = operation_->part(name);
    const auto id = described.get<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    Tensor it(described);
    if (described.get<bool>(CUDNN_ATTR_TENSOR_IS_VIRTUAL)) values_[id].resize(it.span(), NAN);
    if (described.get<bool>(CUDNN_ATTR_TENSOR_IS_VIRTUAL) ||
        described.get<bool>(CUDNN_ATTR_TENSOR_IS_BY_VALUE)) {
      it.memory = values_.at(id).data();
      return it;
    }
    it.memory = addresses_.at(id);
    require_allocated(it.memory, it.span() * (it.is_bf16 ? 2 : 4));
    require(std::bit_cast<intptr_t>(it.memory) %
                    described.get<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) ==
                0,
            "a tensor is not aligned as promised");
    return it;
  }

  void pointwise() {
    const Descriptor& settings = operation_->part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
    const auto mode = settings.get<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
    const Tensor x = tensor(CUDNN_ATTR_OPERATION_POINTWISE_XDESC);
    const auto optional = [&](Name name) { return operation_->has(name) ? tensor(name) : x; };
    const Tensor b = optional(CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
    const Tensor t = optional(CUDNN_ATTR_OPERATION_POINTWISE_TDESC);
    tensor(CUDNN_ATTR_OPERATION_POINTWISE_YDESC).fill([&](const Index& at) -> double {
      switch (mode) {
        case CUDNN_POINTWISE_ADD: return x(at) + b(at);
        case CUDNN_POINTWISE_SUB: return x(at) - b(at);
        case CUDNN_POINTWISE_MUL: return x(at) * b(at);
        case CUDNN_POINTWISE_DIV: return x(at) / b(at);
        case CUDNN_POINTWISE_EXP: return std::exp(x(at));
        case CUDNN_POINTWISE_LOG: return std::log(x(at));
        case CUDNN_POINTWISE_CMP_GE: return x(at) >= b(at) ? 1 : 0;
        case CUDNN_POINTWISE_BINARY_SELECT: return t(at) != 0 ? x(at) : b(at);
        case CUDNN_POINTWISE_GEN_INDEX:
          return double(at.at(settings.get<int64_t>(CUDNN_ATTR_POINTWISE_AXIS)));
        default: throw Violation("this pointwise mode is not emulated");
      }
    });
  }

  void matmul() {
    const Tensor a = tensor(CUDNN_ATTR_OPERATION_MATMUL_ADESC);
    const Tensor b = tensor(CUDNN_ATTR_OPERATION_MATMUL_BDESC);
    require(a.dims[3] == b.dims[2], "the shapes of a product do not agree");
    const int64_t depth = a.dims[3] - (health() == wrong_products ? 1 : 0);
    tensor(CUDNN_ATTR_OPERATION_MATMUL_CDESC).fill([&](const Index& at) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += a({at[0], at[1], at[2], k}) * b({at[0], at[1], k, at[3]});
      return sum;
    });
  }

  void reduce_rows() {
    const Tensor x = tensor(CUDNN_ATTR_OPERATION_REDUCTION_XDESC);
    const bool is_sum =
        operation_->part(CUDNN_ATTR_OPERATION_REDUCTION_DESC)
            .get<cudnnReduceTensorOp_t>(CUDNN_ATTR_REDUCTION_OPERATOR) == CUDNN_REDUCE_TENSOR_ADD;
    tensor(CUDNN_ATTR_OPERATION_REDUCTION_YDESC).fill([&](Index at) {
      double all = x(at);
      while (++at[3] < x.dims[3]) all = is_sum ? all + x(at) : std::max<double>(all, x(at));
      return all;
    });
  }

  // The same memory, seen through other strides.
  void reshape() {
    const Tensor x = tensor(CUDNN_ATTR_OPERATION_RESHAPE_XDESC);
    const Tensor y = tensor(CUDNN_ATTR_OPERATION_RESHAPE_YDESC);
    require(x.span() == y.span(), "a reshape changes the size");
    x.visit([&](const Index& at) { y.write(x.position(at), x(at)); });
  }

  // Each term joins an element of x, of w and of y. One of the three sums the other two's product.
  void convolve(Name settings, const std::array<Name, 3>& names, size_t computed) {
    const auto pair = [&](Name name) {
      return operation_->part(settings).get<std::array<int64_t, 2>>(name);
    };
    const auto stride = pair(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
    const auto padding = pair(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
    const auto dilation = pair(CUDNN_ATTR_CONVOLUTION_DILATIONS);
    const std::array all{tensor(names[0]), tensor(names[1]), tensor(names[2])};
    const Tensor &x = all[0], &y = all[2];
    Tensor filter = all[1];
    const int64_t group_outputs = y.dims[1] / (x.dims[1] / filter.dims[1]);
    filter.dims[0] = 1;
    std::vector<double> sums(all[computed].span());
    y.visit([&](const Index& out) {
      filter.visit([&](const Index& tap) {
        Index in{out[0], out[1] / group_outputs * filter.dims[1] + tap[1]};
        for (const int axis : {2, 3}) {
          in[axis] =
              out[axis] * stride[axis - 2] + tap[axis] * dilation[axis - 2] - padding[axis - 2];
          if (in[axis] < 0 || in[axis] >= x.dims[axis]) return;
        }
        const std::array at{in, Index{out[1], tap[1], tap[2], tap[3]}, out};
        const size_t a = (computed + 1) % 3, b = (computed + 2) % 3;
        sums[all[computed].position(at[computed])] += double(all[a](at[a])) * all[b](at[b]);
      });
    });
    all[computed].fill([&](const Index& at) { return sums[all[computed].position(at)]; });
  }

  const Descriptor* graph_;
  const Descriptor* operation_ = nullptr;
  std::map<int64_t, void*> addresses_;
  std::map<int64_t, std::vector<float>> values_;  // virtual, or passed by value
};

size_t size_of(cudnnBackendAttributeType_t kind) {
  if (kind == CUDNN_TYPE_BOOLEAN) return 1;
  const bool is_wide = kind == CUDNN_TYPE_INT64 || kind == CUDNN_TYPE_VOID_PTR ||
                       kind == CUDNN_TYPE_HANDLE || kind == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  return is_wide ? 8 : 4;
}

std::string last_error;

}  // namespace

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
size_t cudnnGetVersion() { return CUDNN_VERSION; }
const char* cudnnGetErrorString(cudnnStatus_t) { return "an emulated error"; }
void cudnnGetLastErrorString(char* message, size_t size) {
  message[last_error.copy(message, size - 1)] = '\0';
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* it) {
  *it = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t it) {
  delete &of(it);
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t it, Name name,
                                       cudnnBackendAttributeType_t kind, int64_t count,
                                       const void* values) {
  of(it).attributes[name].assign(static_cast<const char*>(values), count * size_of(kind));
  return CUDNN_STATUS_SUCCESS;
}

// There is one engine, with no notes, and its configuration is a copy of the heuristics.
cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t it, Name name,
                                       cudnnBackendAttributeType_t, int64_t most, int64_t* count,
                                       void* values) {
  const bool is_empty = name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE || health() == no_engines;
  *count = is_empty ? 0 : 1;
  if (is_empty || most == 0) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *static_cast<int64_t*>(values) = workspace_bytes;
  } else {
    of(*static_cast<cudnnBackendDescriptor_t*>(values)).attributes = of(it).attributes;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t arguments) {
  try {
    const Descriptor& graph = of(plan)
                                  .part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                  .part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    void* workspace =
        std::bit_cast<void*>(of(arguments).get<intptr_t>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
    require_allocated(workspace, workspace_bytes);
    enqueue(handle->stream, [workspace, execution = Execution(graph, of(arguments))] {
      std::memset(workspace, -1, workspace_bytes);
      Execution(execution).run();
    });
    return CUDNN_STATUS_SUCCESS;
  } catch (const Violation& violation) {
    last_error = violation.what();
    return CUDNN_STATUS_BAD_PARAM;
  }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
