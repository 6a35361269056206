#include "backends/cuda/runtime/nvrtc.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <atomic>
#include <future>

#include "backends/common/cache.hpp"
#include "backends/cuda/codegen/prelude.hpp"
#include "support/nvidia.hpp"

#define SX_NVRTC(function, ...) check_nvrtc(SX_NVIDIA(nvrtc, function)(__VA_ARGS__), #function)

namespace sx::cuda {
namespace {

constexpr size_t kernels_in_unit = 12;

void check_nvrtc(nvrtcResult result, const std::string& detail) {
  if (result == NVRTC_SUCCESS) return;
  throw std::runtime_error(fmt::format("NVRTC failed with {}: {}",
                                       SX_NVIDIA(nvrtc, nvrtcGetErrorString)(result), detail));
}

// The plan says which multiplications fuse, so that a value has the same bits in every kernel.
std::array<std::string, 4> options_for(int architecture) {
  return {fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "--fmad=false",
          "--ptxas-options=-v"};
}

}  // namespace

std::vector<Unit> make_units(const Program& program) {
  std::vector<Unit> units;
  std::map<std::string_view, size_t> unit_of;  // different kernels can have the same code
  for (size_t i = 0; i < program.entries.size(); ++i) {
    const auto* source = std::get_if<Source>(&program.entries[i]);
    if (source == nullptr) continue;
    const auto [found, is_new] =
        unit_of.try_emplace(source->name, unit_of.size() / kernels_in_unit);
    if (found->second == units.size()) units.emplace_back().code = prelude;
    if (is_new) units.back().code += '\n' + source->code;
    units[found->second].entries.push_back(i);
  }
  return units;
}

Compiled compile(const std::string& code, int architecture) {
  nvrtcProgram program = nullptr;
  SX_NVRTC(nvrtcCreateProgram, &program, code.c_str(), "kernels.cu", 0, nullptr, nullptr);
  const std::shared_ptr<nvrtcProgram> owner(&program, SX_NVIDIA(nvrtc, nvrtcDestroyProgram));
  const auto options = options_for(architecture);
  std::vector<const char*> words;
  for (const std::string& option : options) words.push_back(option.c_str());
  const nvrtcResult result =
      SX_NVIDIA(nvrtc, nvrtcCompileProgram)(program, int(words.size()), words.data());

  Compiled compiled;
  size_t size = 0;
  SX_NVRTC(nvrtcGetProgramLogSize, program, &size);
  compiled.log.resize(size);
  SX_NVRTC(nvrtcGetProgramLog, program, compiled.log.data());
  check_nvrtc(result, compiled.log);
  SX_NVRTC(nvrtcGetCUBINSize, program, &size);
  compiled.cubin.resize(size);
  SX_NVRTC(nvrtcGetCUBIN, program, compiled.cubin.data());
  return compiled;
}

std::vector<std::string> compile_all(const std::vector<Unit>& units, int architecture,
                                     const std::filesystem::path& cache_folder, size_t threads) {
  int major = 0;
  int minor = 0;
  SX_NVRTC(nvrtcVersion, &major, &minor);
  const std::string compiler =
      fmt::format("NVRTC {}.{} {}\n", major, minor, fmt::join(options_for(architecture), " "));

  std::vector<std::string> cubins(units.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < units.size(); i = next++) {
      cubins[i] = backend::cached(cache_folder, compiler + units[i].code,
                                  [&] { return compile(units[i].code, architecture).cubin; });
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, units.size()))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return cubins;
}

}  // namespace sx::cuda
