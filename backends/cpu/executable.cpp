#include "backends/cpu/executable.hpp"

#include <chrono>
#include <mutex>

namespace sx::cpu {

using namespace backend;

constexpr float no_fault = 0;
constexpr float has_fault = 1;

Executable::Executable(Program program, Jit& jit, Workers& workers, bool is_timed)
    : program_(std::move(program)), workers_(workers), is_timed_(is_timed) {
  const Plan& plan = program_.plan;
  jit.add(program_.modules, workers);
  std::vector<KernelFunction*> functions;
  for (const Program::Entry& entry : program_.entries)
    functions.push_back(std::bit_cast<KernelFunction*>(jit.address(entry.name)));
  std::vector<Launch> launches;
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::loop_end) launches[step.start].loop_end = launches.size();
    Launch& launch =
        launches.emplace_back(Launch{.arguments = std::vector<void*>(step.buffers.size())});
    if (step.kind != Step::Kind::launch) continue;
    launch.function = functions[step.kernel];
    launch.tasks = program_.entries[step.kernel].tasks;
    if (const auto* check = std::get_if<Check>(&plan.kernels[step.kernel].work))
      launch.report = check->report;
  }
  launches_.assign(std::max<int64_t>(program_.private_arenas(workers.count()), 1), launches);
  bound_.resize(plan.buffers.size());
}

std::vector<double> Executable::seconds() const {
  std::vector<double> sums(is_timed_ ? program_.plan.steps.size() : 0);
  for (const auto& launches : launches_) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += launches[i].seconds;
  }
  return sums;
}

std::byte* Executable::scratch(int64_t slot) const {
  return arena_ + program_.plan.arena_bytes + slot * program_.scratch_bytes;
}

// Arguments are written only when a buffer has moved, so that they stay in every thread's cache.
void Executable::bind(void* const* inputs, void* const* outputs, std::byte* arena) {
  Plan& plan = program_.plan;
  arena_ = arena;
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
  for (int64_t slot = 0; has_moved && slot < std::ssize(launches_); ++slot) {
    std::byte* const private_arena = scratch(workers_.count()) + slot * plan.private_bytes;
    const auto address_of = [&](BufferId id) -> void* {
      const Buffer& buffer = plan.buffers[id];
      return buffer.is_private ? private_arena + buffer.at : bound_[id];
    };
    for (size_t i = 0; i < plan.steps.size(); ++i)
      std::ranges::transform(plan.steps[i].buffers, launches_[slot][i].arguments.begin(),
                             address_of);
  }
}

void Executable::launch(const Launch& launch, Slot slot) {
  const auto run_task = [&launch, first = scratch(0), stride = program_.scratch_bytes](
                            int64_t task, int64_t worker, bool is_first) {
    void* own = first + worker * stride;
    if (is_first) *static_cast<int64_t*>(own) = -1;
    launch.function(launch.arguments.data(), task, own);
  };
  if (!slot) return workers_.run(launch.tasks, std::cref(run_task));
  for (int64_t task = 0; task < launch.tasks; ++task) run_task(task, *slot, task == 0);
}

// A fault names the turn of the outermost loop.
std::optional<Executable::Failure> Executable::run_turn(size_t start, int64_t turn, Slot slot) {
  const Launch& loop = launches_[slot.value_or(0)][start];
  *static_cast<int64_t*>(loop.arguments[0]) = turn;
  std::optional<Failure> failure = run_steps(start + 1, loop.loop_end, slot);
  if (failure) failure->fault.turn = turn;
  return failure;
}

std::optional<Executable::Failure> Executable::run_loop(size_t start, Slot slot) {
  const Step& loop = program_.plan.steps[start];
  std::optional<Failure> first;
  if (slot || !loop.is_parallel) {
    for (int64_t turn = 0; turn < loop.turns && !first; ++turn) first = run_turn(start, turn, slot);
    return first;
  }
  const bool has_few_turns = loop.turns <= workers_.count();  // each can have a slot of its own
  std::mutex mutex;
  const auto run_task = [&](int64_t turn, int worker, bool) {
    const std::optional<Failure> failure = run_turn(start, turn, has_few_turns ? turn : worker);
    if (!failure) return;
    const std::scoped_lock lock(mutex);
    if (!first || turn < first->fault.turn) first = failure;
  };
  workers_.run(loop.turns, std::cref(run_task));
  return first;
}

std::optional<Executable::Failure> Executable::run_steps(size_t begin, size_t end, Slot slot) {
  using Clock = std::chrono::steady_clock;
  for (size_t i = begin; i < end; ++i) {
    Launch& next = launches_[slot.value_or(0)][i];
    const Step& step = program_.plan.steps[i];
    if (step.kind == Step::Kind::loop_start) {
      if (auto failure = run_loop(i, slot)) return failure;
      i = next.loop_end;
      continue;
    }

    const auto start = is_timed_ ? Clock::now() : Clock::time_point();
    if (step.claim) {
      step.claim->run(next.arguments, nullptr, &no_fault);
    } else {
      launch(next, slot);
    }
    if (is_timed_) next.seconds += std::chrono::duration<double>(Clock::now() - start).count();
    if (next.report < 0) continue;
    const auto& report = *static_cast<const CheckReport*>(next.arguments[next.report]);
    if (report.position >= 0)
      return Failure{i, {sizeof(sx_fault), step.nodes[0], 0, report.position, report.value}};
  }
  return std::nullopt;
}

void Executable::run(void* const* inputs, void* const* outputs, std::byte* working_memory,
                     sx_fault& fault) {
  bind(inputs, outputs, working_memory);
  if (const auto failure = run_steps(0, program_.plan.steps.size(), std::nullopt)) {
    fault = failure->fault;
    run_collectives(failure->step + 1);
  }
}

void Executable::run_collectives(size_t first_step) {
  for (size_t i = first_step; i < program_.plan.steps.size(); ++i) {
    const auto& claim = program_.plan.steps[i].claim;
    if (claim && claim->is_collective()) claim->run(launches_[0][i].arguments, nullptr, &has_fault);
  }
}

}  // namespace sx::cpu
