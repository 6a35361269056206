// States on a device, from and to safetensors files. Only one tensor at a time passes through the
// host's memory.
#pragma once

#include <functional>

#include "core/host/device.hpp"
#include "core/weights/stored_weights.hpp"

namespace sx::weights {

// The tensors that last from step to step, on a device.
struct States {
  States(host::Device& on, std::vector<experiment::State> declared);

  // Gives `take` the bytes of a state in order, so few at a time that they add little memory.
  void read(size_t state, const std::function<void(std::string_view piece)>& take) const;

  host::Device& device;
  std::vector<experiment::State> list;
  std::vector<host::Buffer> buffers;  // one for each
};

// The states that `stored` lacks stay as they are.
void load_weights(StoredWeights& stored, const States& states);

// The file appears whole or not at all.
void save_weights(const std::filesystem::path& path, const States& states, int64_t step,
                  const experiment::ModelSettings& settings = {});

}  // namespace sx::weights
