// `sexpgpu plugins test`: runs the checks that apply to what a plugin offers.
#pragma once

#include "core/host/device.hpp"
#include "core/host/plugins.hpp"

namespace sx::inspect {

struct TestOptions {
  std::string backend;  // for modules; a device or a pack is tested on its own
  host::DeviceOptions device;
  std::string only;  // runs the checks whose names contain this
};

// `name` is a plugin's path, as `plugins list` shows it, or the last part of that, or a .sx file.
// Prints a line for each check, and says whether all passed.
bool test_plugin(host::Plugins& plugins, const std::string& name, const TestOptions& options,
                 const std::function<void(const std::string&)>& print);

}  // namespace sx::inspect
