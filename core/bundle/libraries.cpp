#include "core/bundle/libraries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/base/error.hpp"
#include "core/bundle/shell.hpp"
#include "core/data/glob.hpp"
#include "support/nvidia.hpp"

namespace sx::bundle {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

const Prefixes glibc{"ld-linux",   "linux-vdso.",  "libc.so",    "libm.so",
                     "libmvec.so", "libdl.so",     "librt.so",   "libpthread.so",
                     "libanl.so",  "libresolv.so", "libutil.so", "libnsl.so.1"};
const Prefixes nvidia_driver{"libcuda.so", "libnvidia-"};
const Prefixes nvidia_toolkit{"libcudart", "libcublas",   "libcudnn",    "libcufft",
                              "libcurand", "libcusolver", "libcusparse", "libcutensor",
                              "libnccl",   "libnvrtc",    "libnvJitLink"};

bool is_among(const fs::path& library, Prefixes prefixes) {
  const std::string name = library.filename();
  return std::ranges::any_of(prefixes, [&](std::string_view it) { return name.starts_with(it); });
}

// From "name => path (address)", "name => not found" or "name (address)".
void add_linked(Contents& contents, const fs::path& code, std::string line, bool with_nvidia) {
  line = line.substr(0, line.rfind(" (0x"));
  const std::string_view arrow = " => ";
  const size_t split = line.find(arrow);
  const fs::path name = line.substr(0, split);
  if (is_among(name, glibc) || is_among(name, nvidia_driver)) return;
  if (is_among(name, nvidia_toolkit) && !with_nvidia) return;
  if (name.has_parent_path()) {
    throw Error(fmt::format("cannot bundle {}: it links {} by its path, and not by a soname",
                            code.string(), name.string()));
  }
  if (split == std::string::npos) return;  // "statically linked"
  const std::string path = line.substr(split + arrow.size());
  if (path == "not found")
    throw Error(fmt::format("cannot bundle {}: {} is not found", code.string(), name.string()));
  contents.add(libraries_place / name, path);
}

// From "name (GLIBC_2.34) => path".
void raise_glibc(Contents& contents, const std::string& line) {
  const std::string_view tag = "(GLIBC_";
  const size_t start = line.find(tag);
  if (start == std::string::npos) return;
  std::istringstream numbers(line.substr(start + tag.size()));
  std::vector<int> version(2);
  if ((numbers >> version[0]).ignore() >> version[1])
    contents.glibc = std::max(contents.glibc, version);
}

}  // namespace

// ldd lists the libraries, and then under each one's path the versions that it needs.
void add_libraries(Contents& contents, const fs::path& code, bool with_nvidia) {
  std::istringstream listing(
      output_of("LC_ALL=C LD_PRELOAD= ldd -v " + shell_word(fs::canonical(code)),
                fmt::format("cannot list the libraries of {}", code.string())));
  std::string line;
  while (getline(listing, line) && !line.empty()) {
    if (line.starts_with('\t')) add_linked(contents, code, line.substr(1), with_nvidia);
  }
  for (bool is_glibc = false; getline(listing, line);) {
    if (line.ends_with(':')) {
      is_glibc = is_among(line, glibc);
    } else if (!is_glibc) {
      raise_glibc(contents, line);
    }
  }
}

void add_nvidia_libraries(Contents& contents) {
  using support::nvidia::Library;
  const auto add = [&](Library library, const std::vector<std::string>& patterns) {
    for (const fs::path path :
         data::find_files({path_of(library).parent_path(), patterns}, nullptr)) {
      contents.add(libraries_place / path.filename(), path);
      add_libraries(contents, path, true);
    }
  };
  try {
    add(Library::nvrtc, {"libnvrtc.so.13", "libnvrtc-builtins.so.13.[0-9]"});
    add(Library::cublas_lt, {"libcublasLt.so.13"});
  } catch (const support::nvidia::Missing& missing) {
    throw Error(missing.what());
  }
  const auto add_if_here = [&](Library library, const char* title, const std::string& pattern) {
    try {
      add(library, {pattern});
    } catch (const support::nvidia::Missing&) {
      fmt::print(stderr, "warning: {} is not on this machine, so the bundle goes without it\n",
                 title);
    }
  };
  add_if_here(Library::cudnn, "cuDNN", "libcudnn*.so.9");
  add_if_here(Library::nccl, "NCCL", "libnccl.so.2");
}

}  // namespace sx::bundle
