// Turns LLVM IR into functions in this process.
#pragma once

#include <filesystem>
#include <memory>

#include "backends/cpu/codegen/function.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/workers.hpp"

struct LLVMOrcOpaqueLLJIT;

namespace sx::cpu {

class Jit {
 public:
  Jit(Machine machine, std::filesystem::path cache_folder);
  Jit(const Jit&) = delete;
  ~Jit();

  // Compiles, on all the workers, those modules that are neither loaded nor in the cache.
  void add(const Modules& modules, Workers& workers);

  uintptr_t address(const std::string& name);

 private:
  Machine machine_;
  std::filesystem::path cache_folder_;
  LLVMOrcOpaqueLLJIT* jit_ = nullptr;
  std::set<std::string> loaded_;
};

}  // namespace sx::cpu
