#include "plugins/cudnn/plan.hpp"

namespace sx::cudnn {
namespace {

// Runs must repeat bit for bit, and sums must be f32. Tensor cores would round f32 operands.
bool is_exact_enough(const Descriptor& config, bool is_f32) {
  const auto notes = config.get_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                         .at(0)
                         .get<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                                           CUDNN_TYPE_NUMERICAL_NOTE,
                                                           CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::none_of(notes, [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           note == CUDNN_NUMERICAL_NOTE_FFT || note == CUDNN_NUMERICAL_NOTE_WINOGRAD ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && is_f32);
  });
}

std::vector<Descriptor> configs_for(const Descriptor& operations, const Gpu& gpu,
                                    cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, operations)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (const auto* properties = std::get_if<Descriptor>(&gpu))
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *properties);
  return heuristics.finalize().get_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                         CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

Descriptor compile(const Descriptor& config, const Gpu& gpu) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (const auto* handle = std::get_if<cudnnHandle_t>(&gpu))
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, *handle);
  return plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config).finalize();
}

// Choosing by timing would make a run's bits depend on what else the GPU was doing.
Descriptor choose_plan(const Graph& graph, const Gpu& gpu) {
  Descriptor operations = graph.to_descriptor();
  if (const auto* handle = std::get_if<cudnnHandle_t>(&gpu))
    operations.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, *handle);
  operations.finalize();

  std::string reason = "it has no deterministic engine for this";
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& config : configs_for(operations, gpu, mode)) {
      try {
        if (is_exact_enough(config, graph.is_f32())) return compile(config, gpu);
      } catch (const Refusal& refusal) {
        reason = refusal.what();
      }
    }
  }
  throw Refusal(reason);
}

const void* address_of(const Tensor& tensor, const sx_call& call) {
  switch (tensor.place) {
    case Tensor::Place::operand: return call.operands[tensor.at];
    case Tensor::Place::result: return call.results[tensor.at];
    case Tensor::Place::workspace: return static_cast<std::byte*>(call.workspace) + tensor.at;
    default: return &tensor.value;
  }
}

}  // namespace

Plan::Plan(Graph graph, const Gpu& gpu)
    : graph_(std::move(graph)), plan_(choose_plan(graph_, gpu)) {}

// The graph's own tensors come first, then what the engine needs.
int64_t Plan::workspace_bytes() const {
  return graph_.workspace_bytes() +
         plan_.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
}

void Plan::run(cudnnHandle_t handle, const sx_call& call) const {
  std::vector<int64_t> ids;
  std::vector<const void*> addresses;
  int64_t id = 0;
  for (const Tensor& tensor : graph_.tensors()) {
    ++id;
    if (tensor.place == Tensor::Place::virtual_only) continue;
    ids.push_back(id);
    addresses.push_back(address_of(tensor, call));
  }
  void* workspace = static_cast<std::byte*>(call.workspace) + graph_.workspace_bytes();
  Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  arguments.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finalize();
  SX_CUDNN(cudnnSetStream, handle, static_cast<cudaStream_t>(call.stream));
  SX_CUDNN(cudnnBackendExecute, handle, plan_.raw(), arguments.raw());
}

}  // namespace sx::cudnn
