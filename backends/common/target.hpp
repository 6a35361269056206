// What planning needs to know about a device.
#pragma once

#include <functional>
#include <sexpgpu/graph.hpp>

#include "backends/common/kernel.hpp"

namespace sx::backend {

struct Plan;

struct Target {
  // How a sweep is cut into blocks.
  std::function<Block(const Kernel&)> choose_block;

  // Whether this attention, forward or backward, gets a kernel. If not, its definition runs.
  std::function<bool(const sx_graph&, Id)> claims_attention;

  // Whether that kernel reads all but the mask and dropout factors as views of memory, as a
  // library does, rather than computing them as it goes.
  bool attention_reads_memory = false;

  // Whether a product casts an input as it packs it, which saves a copy of each weight.
  bool products_cast_inputs = false;

  // Whether a product reads windows of an f32 image in place, once its padding is stored with it.
  bool products_read_windows = false;

  // Whether a product is a library's, which can add a term or two to its result and no more. Other
  // work is then left to fuse with what follows.
  bool products_only_add = false;

  // Into at most how many parts, summed afterwards, to cut the depth of a product of these extents.
  std::function<int64_t(const Extents&)> depth_parts = [](const Extents&) { return 1; };

  // The width of the panels into which a product of this many columns packs its second operand, or
  // 0. A loop's fixed operand is packed once, before it.
  std::function<int64_t(int64_t columns)> panel_width = [](int64_t) { return 0; };

  // The most work, in elements of a plain sweep, that is too little to share among threads well. A
  // loop of such kernels shares out its turns instead, if they are independent.
  int64_t unshared_work = 0;

  // The working memory that a plan needs beside its arena.
  std::function<int64_t(const Plan&)> extra_bytes = [](const Plan&) { return 0; };
};

}  // namespace sx::backend
