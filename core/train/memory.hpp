// Fits a training step and an evaluation into the memory that they may have. They take turns, so
// they share their working memory.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"

namespace sx::train {

// As --memory-limit takes it, rounded up.
std::string size_text(int64_t bytes);

// The working memory of a full batch of the eval-loader; 0 if there is none.
int64_t evaluation_bytes(experiment::Experiment& experiment, const host::Backend& backend,
                         const host::DeviceOptions& options);

// The back end's plan, with what `explain` calls the total within `limit` bytes. Throws an Error
// that gives the least limit that would do.
host::Plan plan_step(experiment::Experiment& experiment, const experiment::Program& step,
                     const host::Backend& backend, const host::DeviceOptions& options,
                     std::optional<int64_t> limit, bool with_code = false);

// Activations are recomputed only within one loop over all the microbatches, which leaves no room
// for sums to start early.
inline experiment::Overlap overlap_under(std::optional<int64_t> limit) {
  return limit ? experiment::Overlap::no : experiment::Overlap::yes;
}

// What `limit` leaves for the activations, as sx_program takes it.
int64_t working_limit(const experiment::Experiment& experiment, std::optional<int64_t> limit);

// The memory that a device has for this process. Each check throws an Error if it is too little.
class Capacity {
 public:
  // The machine's own memory is shared equally among the `local_ranks` on it.
  Capacity(experiment::Experiment& experiment, host::Device& device, int64_t local_ranks = 1);

  void check_weights() const;

  // A step with that much working memory.
  void check_step(int64_t working_bytes) const;

  // Before anything is allocated.
  void check_step(const experiment::Program& step, const host::Backend& backend,
                  const host::DeviceOptions& options, std::optional<int64_t> limit) const;

  // An evaluation would otherwise fail only after the training before it.
  void check_evaluation(const host::Backend& backend, const host::DeviceOptions& options) const;

  // An evaluation alone, with no optimizer's states and no training batch.
  void check_test(const host::Backend& backend, const host::DeviceOptions& options) const;

 private:
  void check_evaluation_beside(int64_t held_bytes, const host::Backend& backend,
                               const host::DeviceOptions& options) const;

  experiment::Experiment& experiment_;
  int64_t bytes_;
  std::string in_words_;
};

}  // namespace sx::train
