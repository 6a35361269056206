// How work is cut up: into blocks for threads, and a product further for caches and registers.
#pragma once

#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {

struct Tiling {
  Tile tile;
  bool packs_a;   // or else reads it where it is
  int64_t strip;  // rows multiplied between one packing of a, or epilogue, and the next
  int64_t depth;  // of b that is packed at a time
  backend::Block block;
};

Tiling choose_tiling(const backend::Kernel& kernel, const Machine& machine);

backend::Block choose_block(const backend::Kernel& kernel, const Machine& machine);

}  // namespace sx::cpu
