#include "core/train/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/experiment/summary.hpp"
#include "support/resources.hpp"

namespace sx::train {
namespace {

constexpr const char* advice_on_evaluation = "a smaller :batch-size in eval-loader needs less";

// What a graph would take if every value were stored, and none gave up its place.
double bytes_of_every_value(const sx_graph& graph) {
  double bytes = 0;
  for (Id id = graph.input_count; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (node.subgraph_count > 0) {
      bytes += bytes_of_every_value(*node.subgraphs[0]);
    } else if (!is_view(node.op)) {
      bytes += double(Type(node.type).bytes());
    }
  }
  return bytes;
}

}  // namespace

std::string size_text(int64_t bytes) {
  for (const auto& [letter, shift] : {std::pair{'G', 30}, {'M', 20}, {'K', 10}}) {
    const double amount = double(bytes) / double(int64_t{1} << shift);
    if (amount >= 1) return fmt::format("{:.1f}{}", std::ceil(amount * 10) / 10, letter);
  }
  return fmt::format("{} bytes", bytes);
}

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

Capacity::Capacity(experiment::Experiment& experiment, host::Device& device, int64_t local_ranks)
    : experiment_(experiment),
      bytes_(device.capacity().value_or(INT64_MAX)),
      in_words_("the device has " + size_text(bytes_)) {
  if (local_ranks == 1 || bytes_ != support::usable_memory()) return;
  in_words_ = fmt::format("{} ranks share the machine's {}", local_ranks, size_text(bytes_));
  bytes_ /= local_ranks;
}

void Capacity::check_weights() const {
  const int64_t needed = memory_of(experiment_.traced(), 0).parameters;
  if (needed <= bytes_) return;
  throw Error(fmt::format("the parameters need {} of memory, but {}", size_text(needed), in_words_),
              experiment_.traced().file.model.origin);
}

void Capacity::check_step(int64_t working_bytes) const {
  const experiment::Memory memory = memory_of(experiment_.traced(), working_bytes);
  if (memory.total() <= bytes_) return;
  const experiment::RunFile& file = experiment_.traced().file;
  if (working_bytes == 0) {
    throw Error(
        fmt::format("the parameters, the optimizer's states and a batch need {} of memory, but {}",
                    size_text(memory.total()), in_words_),
        memory.data > memory.parameters ? file.train_loader.origin : file.model.origin);
  }
  throw Error(fmt::format("a step needs {} of memory, {} of it for activations, but {}\n"
                          "  --memory-limit recomputes activations; a smaller :batch-size with "
                          "more :microbatches has fewer",
                          size_text(memory.total()), size_text(working_bytes), in_words_),
              file.train_loader.origin);
}

void Capacity::check_step(const experiment::Program& step, const host::Backend& backend,
                          const host::DeviceOptions& options, std::optional<int64_t> limit) const {
  check_step(0);
  const int64_t left = bytes_ - memory_of(experiment_.traced(), 0).total();
  if (bytes_of_every_value(*step.graph) <= double(left)) return;  // planning would delay the start
  check_step(plan_step(experiment_, step, backend, options, limit).working_bytes);
}

void Capacity::check_evaluation(const host::Backend& backend,
                                const host::DeviceOptions& options) const {
  check_evaluation_beside(memory_of(experiment_.traced(), 0).total(), backend, options);
}

void Capacity::check_test(const host::Backend& backend, const host::DeviceOptions& options) const {
  check_weights();
  check_evaluation_beside(memory_of(experiment_.traced(), 0).parameters +
                              experiment::batch_bytes(experiment_.eval_loader().value()),
                          backend, options);
}

void Capacity::check_evaluation_beside(int64_t held_bytes, const host::Backend& backend,
                                       const host::DeviceOptions& options) const {
  if (bytes_ == INT64_MAX || !experiment_.eval_loader()) return;
  const int64_t working = evaluation_bytes(experiment_, backend, options);
  const int64_t total = held_bytes + working;
  if (total <= bytes_) return;
  throw Error(fmt::format("evaluation needs {} of memory, {} of it for activations, but {}\n  {}",
                          size_text(total), size_text(working), in_words_, advice_on_evaluation),
              experiment_.eval_loader()->origin);
}

}  // namespace sx::train
