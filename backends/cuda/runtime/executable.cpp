#include "backends/cuda/runtime/executable.hpp"

#include <cstring>

#include "backends/common/arena.hpp"
#include "backends/cuda/runtime/nvrtc.hpp"

namespace sx::cuda {
namespace {

using namespace backend;

constexpr double most_graph_nodes = 100'000;  // each takes the driver kilobytes
constexpr size_t most_graphs = 4;
constexpr int64_t turn_stride = 16;  // bytes, since a kernel pack's operands are aligned

double count_launches(const Plan& plan) {
  double launches = 0;
  double turns = 1;
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::loop_start) turns *= double(step.turns);
    if (step.kind == Step::Kind::loop_end) turns /= double(step.turns);
    launches += turns;
  }
  return launches;
}

}  // namespace

Executable::Executable(Program program, const sx_program& source, const Gpu& gpu,
                       const Settings& settings)
    : program_(std::move(program)),
      graph_(*source.graph),
      gpu_(gpu),
      fits_graph_(count_launches(program_.plan) <= most_graph_nodes),
      seconds_(settings.is_timed ? program_.plan.steps.size() : 0) {
  load_routines(settings);
  load_constants();
}

void Executable::load_routines(const Settings& settings) {
  Owned<cublasLtHandle_t> cublas;
  for (const auto& entry : program_.entries) {
    Routine& routine = routines_.emplace_back();
    if (const auto* matmul = std::get_if<Matmul>(&entry)) {
      if (!cublas) cublas = open_cublas();
      routine = LibraryProduct(cublas, *matmul);
    }
  }
  const std::vector<Unit> units = make_units(program_);
  const auto cubins =
      compile_all(units, gpu_.architecture(), settings.cache_folder, settings.threads);
  for (size_t i = 0; i < units.size(); ++i) {
    modules_.push_back(own(SX_NVIDIA(driver, cuModuleUnload),
                           [&](auto* it) { SX_DRIVER(cuModuleLoadData, it, cubins[i].data()); }));
    for (const size_t entry : units[i].entries) {
      SX_DRIVER(cuModuleGetFunction, &std::get<CUfunction>(routines_[entry]), modules_[i].get(),
                std::get<Source>(program_.entries[entry]).name.c_str());
    }
  }
}

// Loops are unrolled, and a turn's kernels are pointed at its number, so counting costs no launch.
void Executable::load_constants() {
  int64_t turns = 0;
  for (const Step& step : program_.plan.steps) turns = std::max(turns, step.turns);
  std::vector<std::byte> bytes = program_.plan.constants;
  turns_offset_ = round_up(std::ssize(bytes), buffer_alignment);
  bytes.resize(turns_offset_ + turns * turn_stride);
  if (bytes.empty()) return;
  for (int64_t turn = 0; turn < turns; ++turn)
    std::memcpy(&bytes[turns_offset_ + turn * turn_stride], &turn, sizeof turn);
  constants_ = gpu_.allocate(bytes.size());
  SX_DRIVER(cuMemcpyHtoDAsync, on_device(constants_.get()), bytes.data(), bytes.size(),
            gpu_.stream());
  gpu_.wait();
}

std::vector<void*> Executable::addresses(const Bindings& bindings) const {
  std::vector<void*> all;
  for (const Buffer& buffer : program_.plan.buffers) {
    switch (buffer.place) {
      case Buffer::Place::input: all.push_back(bindings.inputs[buffer.at]); break;
      case Buffer::Place::output: all.push_back(bindings.outputs[buffer.at]); break;
      case Buffer::Place::constant: all.push_back(constants_.get() + buffer.at); break;
      case Buffer::Place::arena: all.push_back(bindings.working_memory + buffer.at); break;
    }
  }
  return all;
}

void Executable::enqueue(const Bindings& bindings,
                         const std::function<void(size_t)>& after_each) const {
  const std::vector<Step>& steps = program_.plan.steps;
  std::vector<void*> address_of = addresses(bindings);
  std::vector<int64_t> turns;  // of the loops that are open
  std::vector<void*> arguments;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (step.kind == Step::Kind::loop_end && turns.back() + 1 == step.turns) {
      turns.pop_back();
    } else if (step.kind == Step::Kind::loop_start || step.kind == Step::Kind::loop_end) {
      if (step.kind == Step::Kind::loop_start) turns.push_back(-1);
      if (step.kind == Step::Kind::loop_end) i = step.start;
      address_of[step.buffers[0]] = constants_.get() + turns_offset_ + ++turns.back() * turn_stride;
    } else {
      arguments.clear();
      for (const BufferId id : step.buffers) arguments.push_back(address_of[id]);
      enqueue_step(step, arguments, turns.empty() ? 0 : turns[0], bindings);
      if (after_each) after_each(i);
    }
  }
}

void Executable::enqueue_step(const Step& step, std::span<void* const> arguments, int64_t turn,
                              const Bindings& bindings) const {
  if (step.claim)
    return step.claim->run(arguments, gpu_.stream(), bindings.fault + offsetof(Fault, is_set));
  if (const auto* product = std::get_if<LibraryProduct>(&routines_[step.kernel]))
    return product->enqueue(arguments, bindings.working_memory + program_.plan.arena_bytes,
                            gpu_.stream());

  // The prelude's Arguments.
  const auto& [name, code, grid, usage] = std::get<Source>(program_.entries[step.kernel]);
  std::vector<const void*> words{bindings.fault, step.nodes[0], std::bit_cast<const void*>(turn)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.resize(words.size() - arguments.size() + size_t(usage.arguments) * usage.copies);
  void* parameter = static_cast<void*>(words.data());
  SX_DRIVER(cuLaunchKernel, std::get<CUfunction>(routines_[step.kernel]), unsigned(grid.blocks),
            unsigned(arguments.size() / usage.arguments), 1, unsigned(grid.threads), 1, 1, 0,
            gpu_.stream(), &parameter, nullptr);
}

Owned<CUgraphExec> Executable::capture(const Bindings& bindings) const {
  SX_DRIVER(cuStreamBeginCapture, gpu_.stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  std::exception_ptr failure;
  try {
    enqueue(bindings);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  CUresult ended = CUDA_SUCCESS;
  const auto graph = own(SX_NVIDIA(driver, cuGraphDestroy), [&](auto* it) {
    ended = SX_NVIDIA(driver, cuStreamEndCapture)(gpu_.stream(), it);
  });
  if (failure) std::rethrow_exception(failure);
  check(ended, "cuStreamEndCapture");
  return own(SX_NVIDIA(driver, cuGraphExecDestroy),
             [&](auto* it) { SX_DRIVER(cuGraphInstantiateWithFlags, it, graph.get(), 0); });
}

void Executable::run_timed(const Bindings& bindings) {
  std::vector<std::pair<size_t, Owned<CUevent>>> ends;
  const auto mark = [&](size_t step) {
    ends.emplace_back(step, Gpu::make_event(CU_EVENT_DEFAULT));
    SX_DRIVER(cuEventRecord, ends.back().second.get(), gpu_.stream());
  };
  mark(0);
  enqueue(bindings, mark);
  gpu_.wait();
  for (size_t i = 1; i < ends.size(); ++i) {
    float milliseconds = 0;
    SX_DRIVER(cuEventElapsedTime, &milliseconds, ends[i - 1].second.get(), ends[i].second.get());
    seconds_[ends[i].first] += milliseconds / 1e3;
  }
}

void Executable::run(const Bindings& bindings) {
  if (!seconds_.empty()) return run_timed(bindings);
  if (graphs_.size() == most_graphs && !graphs_.contains(bindings)) graphs_.clear();
  const auto [entry, is_new] = graphs_.try_emplace(bindings);
  if (is_new || !fits_graph_) return enqueue(bindings);
  if (!entry->second) entry->second = capture(bindings);
  SX_DRIVER(cuGraphLaunch, entry->second.get(), gpu_.stream());
}

}  // namespace sx::cuda
