// The failures that a user can cause. Any other exception is a bug in sexpgpu.
#pragma once

#include <sexpgpu/abi.h>

#include <stdexcept>
#include <string>

namespace sx {

// A fault in the experiment, its data or the device: exit status 1. With an origin, it is shown
// at that place in the source.
struct Error : std::runtime_error {
  explicit Error(const std::string& message, const sx_origin* at = nullptr)
      : runtime_error(message), origin(at) {}
  const sx_origin* origin;
};

// A mistake on the command line: exit status 2.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace sx
