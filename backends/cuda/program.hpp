// A program planned for a GPU, with the CUDA C of its kernels. Making one needs no GPU.
#pragma once

#include "backends/common/plan.hpp"
#include "backends/cuda/codegen/writer.hpp"
#include "backends/cuda/plan/matmul.hpp"

namespace sx::cuda {

inline constexpr int64_t matmul_workspace_bytes = int64_t{32} << 20;  // as advised for an H100

struct Program {
  // The arena, then cuBLASLt's workspace.
  int64_t working_bytes() const;

  // `seconds` has an entry for each step, unless it is empty.
  void describe(const std::vector<double>& seconds, const sx_plan_visitor& visitor) const;

  backend::Plan plan;
  std::vector<std::variant<Source, Matmul>> entries;  // for each of the plan's kernels
};

Program make_program(const sx_program& program);

}  // namespace sx::cuda
