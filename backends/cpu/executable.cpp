#include "backends/cpu/executable.hpp"

#include <chrono>

namespace sx::cpu {

using namespace backend;

constexpr float no_fault = 0;
constexpr float has_fault = 1;

Executable::Executable(Program program, Jit& jit, Workers& workers, bool is_timed)
    : program_(std::move(program)),
      workers_(workers),
      seconds_(is_timed ? program_.plan.steps.size() : 0) {
  jit.add(program_.modules, workers);
  std::vector<KernelFunction*> functions;
  for (const Program::Entry& entry : program_.entries)
    functions.push_back(std::bit_cast<KernelFunction*>(jit.address(entry.name)));
  for (const Step& step : program_.plan.steps) {
    Launch& launch =
        launches_.emplace_back(Launch{.arguments = std::vector<void*>(step.buffers.size())});
    if (step.kind != Step::Kind::launch) continue;
    launch.function = functions[step.kernel];
    launch.tasks = program_.entries[step.kernel].tasks;
    if (const auto* check = std::get_if<Check>(&program_.plan.kernels[step.kernel].work))
      launch.report = check->report;
  }
  bound_.resize(program_.plan.buffers.size());
}

// Arguments are written only when a buffer has moved, so that they stay in every thread's cache.
void Executable::bind(void* const* inputs, void* const* outputs, std::byte* arena) {
  Plan& plan = program_.plan;
  bool has_moved = false;
  for (size_t id = 0; id < plan.buffers.size(); ++id) {
    const Buffer& buffer = plan.buffers[id];
    void* address = nullptr;
    switch (buffer.place) {
      case Buffer::Place::input: address = inputs[buffer.at]; break;
      case Buffer::Place::output: address = outputs[buffer.at]; break;
      case Buffer::Place::constant: address = &plan.constants[buffer.at]; break;
      case Buffer::Place::arena: address = arena + buffer.at; break;
    }
    has_moved |= std::exchange(bound_[id], address) != address;
  }
  for (size_t i = 0; has_moved && i < launches_.size(); ++i) {
    std::ranges::transform(plan.steps[i].buffers, launches_[i].arguments.begin(),
                           [&](BufferId id) { return bound_[id]; });
  }
}

void Executable::launch(const Launch& launch, std::byte* scratch) {
  const auto run_task = [&launch, scratch, stride = program_.scratch_bytes](
                            int64_t task, int worker, bool is_first) {
    void* own = scratch + worker * stride;
    if (is_first) *static_cast<int64_t*>(own) = -1;
    launch.function(launch.arguments.data(), task, own);
  };
  workers_.run(launch.tasks, std::cref(run_task));
}

void Executable::run(void* const* inputs, void* const* outputs, std::byte* working_memory,
                     sx_fault& fault) {
  using Clock = std::chrono::steady_clock;
  bind(inputs, outputs, working_memory);
  const Plan& plan = program_.plan;
  const int64_t* outermost_turn = nullptr;
  for (size_t i = 0; i < launches_.size(); ++i) {
    const Launch& next = launches_[i];
    const Step& step = plan.steps[i];
    if (next.function == nullptr && !step.claim) {
      auto* turn = static_cast<int64_t*>(next.arguments[0]);
      if (step.kind == Step::Kind::loop_start) {
        *turn = 0;
        if (outermost_turn == nullptr) outermost_turn = turn;
      } else if (++*turn < step.turns) {
        i = step.start;
      } else if (outermost_turn == turn) {
        outermost_turn = nullptr;
      }
      continue;
    }

    const auto start = seconds_.empty() ? Clock::time_point() : Clock::now();
    if (step.claim) {
      step.claim->run(next.arguments, nullptr, &no_fault);
    } else {
      launch(next, working_memory + plan.arena_bytes);
    }
    if (!seconds_.empty())
      seconds_[i] += std::chrono::duration<double>(Clock::now() - start).count();
    if (next.report < 0) continue;
    const auto& report = *static_cast<const CheckReport*>(next.arguments[next.report]);
    if (report.position < 0) continue;
    fault = {sizeof fault, step.nodes[0], outermost_turn != nullptr ? *outermost_turn : 0,
             report.position, report.value};
    return run_collectives(i + 1);
  }
}

void Executable::run_collectives(size_t first_step) {
  for (size_t i = first_step; i < launches_.size(); ++i) {
    const auto& claim = program_.plan.steps[i].claim;
    if (claim && claim->is_collective()) claim->run(launches_[i].arguments, nullptr, &has_fault);
  }
}

}  // namespace sx::cpu
