// What planning needs to know about a device.
#pragma once

#include <functional>
#include <sexpgpu/graph.hpp>

#include "backends/common/kernel.hpp"

namespace sx::backend {

struct Target {
  // How a sweep is cut into blocks.
  std::function<Block(const Kernel&)> choose_block;

  // Whether this attention, forward or backward, gets a kernel. If not, its definition runs.
  std::function<bool(const sx_graph&, Id)> claims_attention;

  // Whether that kernel reads all but the mask and dropout factors as views of memory, as a
  // library does, rather than computing them as it goes.
  bool attention_reads_memory = false;
};

}  // namespace sx::backend
