// The checks that every back end must pass, with any kernel pack. Each compares it with `interp`.
#pragma once

#include "core/conformance/runner.hpp"

namespace sx::conformance {

struct Check {
  const char* name;
  void (*run)(const Target& device);  // throws if the device fails it, or cannot run it
};

std::vector<Check> device_checks();

}  // namespace sx::conformance
