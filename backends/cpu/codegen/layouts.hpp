// Chooses how the register tile reads a product's operands. Packing them is most of what a product
// spends outside the tile, so they are read in place where that is as fast.
#pragma once

#include "backends/common/kernel.hpp"
#include "backends/cpu/machine.hpp"

namespace sx::cpu {

// Of panels at a time: under half of a second-level cache.
inline constexpr int64_t packed_floats = 96 << 10;

struct Layouts {
  enum class A {
    in_place,
    indexed,  // in place, through tables of offsets, as the windows of an image are
    packed_rows,
    packed_columns,
    swapped,  // packed into panels, since b's transpose takes its part, in place
  };
  enum class B {
    in_place,
    packed,     // into panels, by each thread
    prepacked,  // before the loop that the product is in
  };

  A a;
  B b;
  bool is_paired;  // the operands are bf16, and the machine multiplies those

  int per_word() const { return is_paired ? 2 : 1; }
};

Layouts choose_layouts(const backend::Kernel& kernel, const Machine& machine);

}  // namespace sx::cpu
