// Calls a declared C function, through libffi, as a kernel on the CPU.
#pragma once

#include <ffi.h>

#include <sexpgpu/pack.hpp>

#include "plugins/foreign/declare.hpp"

namespace sx::foreign {

class Kernel {
 public:
  static std::unique_ptr<Kernel> claim(const sx_offer& offer, sx_terms& terms);

  explicit Kernel(const Declaration& declaration);

  void run(const sx_call& call);

 private:
  union Slot {
    void* pointer;
    int c_int;
    int64_t c_long;
    float c_float;
    double c_double;
  };

  Slot scalar(const Argument& argument, const void* operand) const;

  const Declaration& declaration_;
  std::vector<ffi_type*> types_;
  std::vector<Slot> slots_;
  std::vector<void*> addresses_;  // of the slots
  ffi_cif interface_{};
};

}  // namespace sx::foreign
