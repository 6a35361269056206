// Tests a module: its functions named test-..., and the gradient of each operator that has one.
#pragma once

#include "core/host/device.hpp"
#include "core/host/plugins.hpp"

namespace sx::inspect {

// Runs a check, which fails by throwing, and records how it went.
using Examiner = std::function<void(const std::string& name, const std::function<void()>& check)>;

void check_module(host::Plugins& plugins, const std::string& module, const std::string& backend,
                  const host::DeviceOptions& options, const Examiner& examine);

}  // namespace sx::inspect
