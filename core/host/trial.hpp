// Compares a pack's kernel with the definition that it replaces, on the device.
#pragma once

#include "core/host/device.hpp"

namespace sx::host {

// The largest error in any result, over that result's largest element; infinity for a NaN. The
// operands that the kernel reads are random, in the layouts of `offer`.
double trial_error(const sx_backend& backend, const DeviceOptions& options, const sx_offer& offer,
                   const sx_claim& claim);

}  // namespace sx::host
