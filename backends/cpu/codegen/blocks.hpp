// How work is cut up: into blocks for threads, and a product further for caches and registers.
#pragma once

#include "backends/cpu/codegen/pack.hpp"

namespace sx::cpu {

// How the tile reads a product's first operand.
enum class Layout {
  in_place,
  indexed,  // in place, through tables of offsets, as the windows of an image are
  packed_rows,
  packed_columns,
  swapped,  // packed as a second operand is, since b's transpose takes its part, in place
};

struct Tiling {
  Tile tile;
  Layout a;
  bool is_paired;  // the operands are bf16, and the machine multiplies those
  int64_t strip;   // rows multiplied between one packing of a, or epilogue, and the next
  int64_t depth;   // in words, of b that is packed at a time
  backend::Block block;
  bool packs_b = true;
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
