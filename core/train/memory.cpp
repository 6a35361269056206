#include "core/train/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/experiment/summary.hpp"

namespace sx::train {
namespace {

// As --memory-limit takes it, rounded up.
std::string size_text(int64_t bytes) {
  for (const auto& [letter, shift] : {std::pair{'G', 30}, {'M', 20}, {'K', 10}}) {
    const double amount = double(bytes) / double(int64_t{1} << shift);
    if (amount >= 1) return fmt::format("{:.1f}{}", std::ceil(amount * 10) / 10, letter);
  }
  return fmt::format("{} bytes", bytes);
}

}  // namespace

int64_t working_limit(const experiment::Experiment& experiment, std::optional<int64_t> limit) {
  return limit ? std::max<int64_t>(1, *limit - memory_of(experiment.traced(), 0).total()) : 0;
}

host::Plan plan_step(const experiment::Experiment& experiment, const experiment::Program& step,
                     const host::Backend& backend, const host::DeviceOptions& options,
                     std::optional<int64_t> limit, bool with_code) {
  host::Plan plan = host::describe(backend, options, *step.graph, experiment.states().size(),
                                   with_code, working_limit(experiment, limit));
  const int64_t total = memory_of(experiment.traced(), plan.working_bytes).total();
  if (limit && total > *limit) {
    throw Error(
        fmt::format("--memory-limit is too small: a step needs at least {} bytes ({})\n"
                    "  a smaller :batch-size with more :microbatches needs less",
                    total, size_text(total)));
  }
  return plan;
}

void check_capacity(const experiment::Experiment& experiment, host::Device& device,
                    int64_t working_bytes) {
  const experiment::Memory memory = memory_of(experiment.traced(), working_bytes);
  const int64_t capacity = device.capacity().value_or(INT64_MAX);
  if (memory.total() <= capacity) return;
  const std::string fixed = size_text(memory.total() - working_bytes);
  if (working_bytes == 0) {
    throw Error(
        fmt::format("the parameters, the optimizer's states and a batch need {} of memory, "
                    "but the device has {}",
                    fixed, size_text(capacity)));
  }
  throw Error(
      fmt::format("a step needs {} of memory, {} of it for activations, but the device has {}\n"
                  "  --memory-limit recomputes activations; a smaller :batch-size with more "
                  ":microbatches has fewer",
                  size_text(memory.total()), size_text(working_bytes), size_text(capacity)));
}

}  // namespace sx::train
