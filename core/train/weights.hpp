// Parameters in safetensors files. Only one tensor at a time passes through the host's memory.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"

namespace sx::train {

// The tensors that last from step to step, on a device.
struct States {
  States(host::Device& on, std::vector<experiment::State> declared);

  host::Device& device;
  std::vector<experiment::State> list;
  std::vector<host::Buffer> buffers;  // one for each
};

// Throws an Error naming the tensors that are missing, extra or misshapen, before loading any.
void load_weights(const std::filesystem::path& path, const States& states);

// The file appears whole or not at all.
void save_weights(const std::filesystem::path& path, const States& states);

}  // namespace sx::train
