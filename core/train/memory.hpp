// Fits a training step into the memory that it may have.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"

namespace sx::train {

// The back end's plan, with what `explain` calls the total within `limit` bytes. Throws an Error
// that gives the least limit that would do.
host::Plan plan_step(const experiment::Experiment& experiment, const experiment::Program& step,
                     const host::Backend& backend, const host::DeviceOptions& options,
                     std::optional<int64_t> limit, bool with_code = false);

// What `limit` leaves for the activations, as sx_program takes it.
int64_t working_limit(const experiment::Experiment& experiment, std::optional<int64_t> limit);

// Throws an Error if a step with that much working memory is more than the device can hold.
void check_capacity(const experiment::Experiment& experiment, host::Device& device,
                    int64_t working_bytes);

}  // namespace sx::train
