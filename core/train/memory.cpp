#include "core/train/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/experiment/summary.hpp"

namespace sx::train {
namespace {

constexpr const char* advice_on_evaluation = "a smaller :batch-size in eval-loader needs less";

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

int64_t evaluation_bytes(experiment::Experiment& experiment, const host::Backend& backend,
                         const host::DeviceOptions& options) {
  if (!experiment.eval_loader()) return 0;
  const experiment::Program program =
      experiment.link_evaluation(experiment.eval_loader()->batch_size);
  return host::describe(backend, options, *program.graph, 0).working_bytes;
}

host::Plan plan_step(experiment::Experiment& experiment, const experiment::Program& step,
                     const host::Backend& backend, const host::DeviceOptions& options,
                     std::optional<int64_t> limit, bool with_code) {
  host::Plan plan = host::describe(backend, options, *step.graph, experiment.states().size(),
                                   with_code, working_limit(experiment, limit));
  if (!limit) return plan;
  const int64_t working =
      std::max(plan.working_bytes, evaluation_bytes(experiment, backend, options));
  const int64_t total = memory_of(experiment.traced(), working).total();
  if (total <= *limit) return plan;
  const bool is_step = working == plan.working_bytes;
  throw Error(fmt::format(
      "--memory-limit is too small: {} needs at least {} bytes ({})\n  {}",
      is_step ? "a step" : "evaluation", total, size_text(total),
      is_step ? "a smaller :batch-size with more :microbatches needs less" : advice_on_evaluation));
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

void check_evaluation_fits(experiment::Experiment& experiment, host::Device& device,
                           const host::Backend& backend, const host::DeviceOptions& options) {
  const std::optional<int64_t> capacity = device.capacity();
  if (!capacity || !experiment.eval_loader()) return;
  const int64_t working = evaluation_bytes(experiment, backend, options);
  const int64_t total = memory_of(experiment.traced(), working).total();
  if (total <= *capacity) return;
  throw Error(
      fmt::format("evaluation needs {} of memory, {} of it for activations, but the device has {}\n"
                  "  {}",
                  size_text(total), size_text(working), size_text(*capacity), advice_on_evaluation),
      experiment.eval_loader()->origin);
}

}  // namespace sx::train
