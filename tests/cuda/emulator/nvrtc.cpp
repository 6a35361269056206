// A stand-in for NVRTC, which compiles kernels for the host. To plant a fault, EMULATED_FROM is
// replaced by EMULATED_TO in every source.
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

struct _nvrtcProgram {
  std::string source, log, cubin;
};

namespace {

std::string read_file(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

// Any other inline PTX is left for the assembler to refuse.
std::string for_host(std::string source) {
  if (const std::string from = variable("EMULATED_FROM"); !from.empty())
    replace_all(source, from, variable("EMULATED_TO"));
  replace_all(source, R"(asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(x), "f"(0.0f)))",
              "CVT_RN_BF16X2_F32(bits, x, 0.0f)");
  replace_all(source,
              R"(asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" :: "l"(to), )"
              R"("r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]) : "memory"))",
              "st_global_v4_b32(to, w)");
  std::string exports;
  for (size_t at = source.find("__global__"); at != std::string::npos;
       at = source.find("__global__", at + 1)) {
    const size_t name = source.find('\n', at) + 1;
    exports += "EXPORT_KERNEL(" + source.substr(name, source.find('(', name) - name) + ")\n";
  }
  return read_file(DEVICE_HEADER) + source + exports;
}

bool run(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status == 0) waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult) { return "an emulated error"; }

// The version is part of the kernel cache's key, so it stands for all else that shapes a cubin.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = int(std::hash<std::string>()(for_host(variable("EMULATED_FROM")) +
                                        variable("EMULATED_FROM") + read_file(EMULATOR_LIBRARY)));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char* const*) {
  std::string folder = std::filesystem::temp_directory_path() / "sexpgpu-emulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  std::ofstream(folder + "/kernels.cpp") << for_host(program->source);
  const bool has_compiled =
      run({HOST_COMPILER, "-std=c++17", "-w", "-pipe", "-fPIC", "-shared", "-nostdlib",
           "-ffp-contract=off", "-fno-exceptions", "-fno-gnu-unique", "-fsanitize=thread",
           "--param=tsan-instrument-func-entry-exit=0", folder + "/kernels.cpp", "-o",
           folder + "/kernels.so", EMULATOR_LIBRARY},
          folder + "/log");
  program->log = read_file(folder + "/log");
  const std::string library = read_file(folder + "/kernels.so");
  const auto bytes = ssize_t(library.size());
  program->cubin = std::string(reinterpret_cast<const char*>(&bytes), sizeof bytes) + library;
  std::filesystem::remove_all(folder);
  return has_compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) {
  *bytes = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
  *bytes = program->cubin.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  program->cubin.copy(cubin, program->cubin.size());
  return NVRTC_SUCCESS;
}
