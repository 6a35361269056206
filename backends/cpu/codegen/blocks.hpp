// How work is cut up: into blocks for threads, and a product further for caches and registers.
#pragma once

#include "backends/cpu/codegen/layouts.hpp"
#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {

struct Tiling {
  Layouts layouts;
  Tile tile;
  int64_t strip;  // rows multiplied between one packing of a, or epilogue, and the next
  int64_t depth;  // in words, of the panels that are packed at a time
  backend::Block block;
};

Tiling choose_tiling(const backend::Kernel& kernel, const Machine& machine);

// For Target::unshared_work: that of a few tasks.
inline constexpr int64_t unshared_work = 65536;

// For Target::panel_width.
int64_t choose_panel_width(int64_t columns, const Machine& machine);

// For Target::depth_parts.
int64_t choose_depth_parts(const backend::Extents& n);

backend::Block choose_block(const backend::Kernel& kernel, const Machine& machine);

}  // namespace sx::cpu
