#include "backends/cpu/machine.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include <memory>
#include <stdexcept>

namespace sx::cpu {
namespace {

std::string take(char* message) {
  return std::unique_ptr<char, void (*)(char*)>(message, LLVMDisposeMessage).get();
}

Machine find_processor(const std::string& target) {
  const std::string triple = take(LLVMGetDefaultTargetTriple());
  const std::string features = take(LLVMGetHostCPUFeatures());
  const auto has = [&](const std::string& name) {
    return (features + ",").find("+" + name + ",") != std::string::npos;
  };
  Machine avx512{"x86_64-pc-linux-gnu", "x86-64-v4", "", 16, 32, has("avx512vl")};
  Machine avx2{"x86_64-pc-linux-gnu", "x86-64-v3", "", 8, 16, has("avx2")};
  Machine neon{"aarch64-unknown-linux-gnu",  "generic", "+neon", 4, 32,
               triple.starts_with("aarch64")};
  if (target == "avx512") return avx512;
  if (target == "avx2") return avx2;
  if (target == "neon") return neon;
  if (!target.empty()) {
    throw std::runtime_error("unknown device `cpu:" + target +
                             "`: use cpu, cpu:avx512, cpu:avx2 or cpu:neon");
  }
  Machine host{triple, take(LLVMGetHostCPUName()), features, 4, 16, true, has("avx512bf16")};
  for (const Machine& known : {neon, avx2, avx512}) {
    if (!known.can_run) continue;
    host.lanes = known.lanes;
    host.registers = known.registers;
  }
  return host;
}

}  // namespace

Machine find_machine(const sx_device_options& options) {
  Machine machine = find_processor(options.target);
  machine.threads = int(options.threads);
  return machine;
}

}  // namespace sx::cpu
