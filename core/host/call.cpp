#include "core/host/call.hpp"

#include <dlfcn.h>

#include "core/host/library.hpp"

namespace sx::host {
namespace {

// Or "", for code that came with sexpgpu.
std::string third_party_file(const void* code) {
  Dl_info found{};
  if (dladdr(code, &found) == 0) return "";
  const std::string file = found.dli_fname;
  const std::string own = plugin_folder_of(executable_path()).lexically_normal() / "";
  return file.ends_with(".so") && !file.starts_with(own) ? file : "";
}

}  // namespace

void Report::receive(void* self, const char* message, const sx_node* node) {
  static_cast<Report*>(self)->message_ = message != nullptr ? message : "";
  static_cast<Report*>(self)->origin_ = node != nullptr ? node->origin : nullptr;
}

Error Report::failure(const void* code) const {
  std::string text = message_.empty() ? "the plugin gave no reason" : message_;
  if (const std::string file = third_party_file(code); !file.empty())
    text += "\n  in the plugin " + file;
  return Error(text, origin_);
}

}  // namespace sx::host
