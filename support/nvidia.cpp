#include "support/nvidia.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <array>
#include <mutex>
#include <vector>

#include "support/environment.hpp"
#include "support/glob.hpp"

namespace sx::support::nvidia {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

struct Description {
  const char* title;
  const char* file;
  const char* remedy;
};

constexpr std::array<Description, 5> descriptions{{
    {"NVIDIA's driver", "libcuda.so.1",
     "Install driver 580 or later, or start the container with its GPUs"},
    {"NVRTC", "libnvrtc.so.13", "Install the CUDA 13 toolkit, or `pip install nvidia-cuda-nvrtc`"},
    {"cuBLASLt", "libcublasLt.so.13",
     "Install the CUDA 13 toolkit, or `pip install nvidia-cublas`"},
    {"cuDNN", "libcudnn.so.9", "Install cuDNN 9, or `pip install nvidia-cudnn-cu13`"},
    {"NCCL", "libnccl.so.2", "Install NCCL 2, or `pip install nvidia-nccl-cu13`"},
}};

// A relative folder would load code from wherever the command happens to run.
Paths folders_in(const char* variable) {
  Paths folders;
  for (const std::string& folder : listed_in(variable)) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

// In the order that they are tried. A bare name is left to the system's loader.
Paths candidates(const char* file) {
  Paths paths;
  for (const fs::path& folder : folders_in("SEXPGPU_CUDA_PATH")) paths.push_back(folder / file);
  paths.emplace_back(file);
  for (const fs::path& home : folders_in("CUDA_HOME")) paths.push_back(home / "lib64" / file);
  paths.push_back(fs::path("/usr/local/cuda/lib64") / file);
  for (const fs::path& bin : folders_in("PATH")) {
    for (const fs::path& folder : matching_paths(bin, "../lib/python3*/*-packages/nvidia/*/lib"))
      paths.push_back(folder.lexically_normal() / file);
  }
  return paths;
}

void* load(const fs::path& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr && path.is_absolute()) throw std::runtime_error(dlerror());
  return handle;
}

void* search(const Description& library) {
  for (const fs::path& path : candidates(library.file)) {
    std::error_code unreadable;
    if (path.is_absolute() && !fs::exists(path, unreadable)) continue;
    if (void* handle = load(path)) return handle;
  }
  throw Missing(
      fmt::format("cannot find {} ({}) through SEXPGPU_CUDA_PATH, the system's loader, CUDA_HOME, "
                  "/usr/local/cuda or the Python environments on PATH. {}; or add its folder to "
                  "SEXPGPU_CUDA_PATH",
                  library.title, library.file, library.remedy));
}

fs::path path_of(void* handle) {
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_name;
}

void* handle_of(Library library) {
  static std::recursive_mutex mutex;
  static std::array<void*, descriptions.size()> handles{};
  const std::scoped_lock lock(mutex);
  void*& handle = handles.at(size_t(library));
  if (handle != nullptr) return handle;
  if (library == Library::cudnn) {
    handle_of(Library::nvrtc);
    handle_of(Library::cublas_lt);
  }
  void* found = search(descriptions.at(size_t(library)));
  if (library == Library::nvrtc) {
    for (const fs::path& path :
         matching_paths(path_of(found).parent_path(), "libnvrtc-builtins.so.13.*"))
      load(path);
  }
  return handle = found;
}

}  // namespace

fs::path path_of(Library library) { return path_of(handle_of(library)); }

void* symbol(Library library, const char* name) {
  void* address = dlsym(handle_of(library), name);
  if (address != nullptr) return address;
  throw std::runtime_error(fmt::format("{} is too old: it has no {}. {}", path_of(library).string(),
                                       name, descriptions.at(size_t(library)).remedy));
}

}  // namespace sx::support::nvidia
