#include "backends/cpu/jit.hpp"

#include <fmt/format.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "backends/common/cache.hpp"

namespace sx::cpu {
namespace {

// The generator vectorises and hoists by itself, so little is left to do but tidy up.
constexpr const char* passes =
    "verify,function(sroa,instsimplify,early-cse,simplifycfg,adce,loop-mssa(licm))";

template <class Object>
auto own(Object* object, void (*dispose)(Object*)) {
  return std::unique_ptr<Object, void (*)(Object*)>(object, dispose);
}

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  throw std::runtime_error(
      fmt::format("LLVM: {}", own(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get()));
}

void check(LLVMBool has_failed, char*& message) {
  if (has_failed != 0)
    throw std::runtime_error(fmt::format("LLVM: {}", own(message, LLVMDisposeMessage).get()));
}

LLVMMemoryBufferRef to_buffer(const std::string& bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

auto make_target(const Machine& machine) {
  char* message = nullptr;
  LLVMTargetRef target = nullptr;
  check(LLVMGetTargetFromTriple(machine.triple.c_str(), &target, &message), message);
  return own(LLVMCreateTargetMachine(target, machine.triple.c_str(), machine.processor.c_str(),
                                     machine.features.c_str(), LLVMCodeGenLevelDefault,
                                     LLVMRelocPIC, LLVMCodeModelSmall),
             LLVMDisposeTargetMachine);
}

std::string to_object(const std::string& text, LLVMTargetMachineRef target) {
  char* message = nullptr;
  const auto context = own(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef module = nullptr;  // the context owns it
  check(LLVMParseIRInContext(context.get(), to_buffer(text), &module, &message), message);
  LLVMSetTarget(module, own(LLVMGetTargetMachineTriple(target), LLVMDisposeMessage).get());
  LLVMSetModuleDataLayout(module,
                          own(LLVMCreateTargetDataLayout(target), LLVMDisposeTargetData).get());
  check(LLVMRunPasses(module, passes, target,
                      own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions).get()));
  LLVMMemoryBufferRef buffer = nullptr;
  check(LLVMTargetMachineEmitToMemoryBuffer(target, module, LLVMObjectFile, &message, &buffer),
        message);
  const auto object = own(buffer, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

std::string compiler_identity(const Machine& machine) {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("{}.{}.{} {} {} {} {} ", major, minor, patch, passes, machine.triple,
                     machine.processor, machine.features);
}

}  // namespace

Jit::Jit(Machine machine, std::filesystem::path cache_folder)
    : machine_(std::move(machine)), cache_folder_(std::move(cache_folder)) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  check(LLVMOrcCreateLLJIT(&jit_, nullptr));
}

Jit::~Jit() { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit_)); }

void Jit::add(const Modules& modules, Workers& workers) {
  struct Job {
    const Modules::value_type* module;
    std::string object;
    std::exception_ptr failure;
  };
  std::vector<Job> jobs;
  for (const auto& module : modules) {
    if (!loaded_.contains(module.first)) jobs.push_back({&module});
  }
  std::vector<decltype(make_target(machine_))> targets;
  targets.reserve(workers.count());
  for (int worker = 0; worker < workers.count(); ++worker) targets.push_back(make_target(machine_));

  const std::string identity = compiler_identity(machine_);
  workers.run(int64_t(jobs.size()), [&](int64_t task, int worker, bool) {
    Job& job = jobs[task];
    try {
      job.object = backend::cached(cache_folder_, identity + job.module->first, [&] {
        return to_object(job.module->second, targets[worker].get());
      });
    } catch (...) {
      job.failure = std::current_exception();
    }
  });
  for (const Job& job : jobs) {
    if (job.failure) std::rethrow_exception(job.failure);
    check(
        LLVMOrcLLJITAddObjectFile(jit_, LLVMOrcLLJITGetMainJITDylib(jit_), to_buffer(job.object)));
    loaded_.insert(job.module->first);
  }
}

uintptr_t Jit::address(const std::string& name) {
  LLVMOrcExecutorAddress found = 0;
  check(LLVMOrcLLJITLookup(jit_, &found, name.c_str()));
  return found;
}

}  // namespace sx::cpu
