#include "core/host/library.hpp"

#include <fmt/core.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstring>
#include <vector>

#include "core/host/call.hpp"

namespace sx::host {
namespace {

constexpr const char* entry_point = "sexpgpu_plugin";

const sx_plugin& enter(const std::filesystem::path& path) {
  namespace dll = boost::dll;
  // Never destroyed, since a plugin's threads and tables may be in use until the process ends.
  static auto& libraries = *new std::vector<dll::shared_library>;
  const dll::shared_library& library =
      libraries.emplace_back(path, dll::load_mode::rtld_now | dll::load_mode::rtld_local);
  if (!library.has(entry_point)) throw Error(fmt::format("it does not export {}", entry_point));

  static constexpr sx_host host{sizeof host, SX_ABI_MAJOR, SX_ABI_MINOR};
  const sx_plugin* plugin = nullptr;
  call([&](const sx_error* error) {
    plugin = library.get<decltype(sexpgpu_plugin)>(entry_point)(&host, error);
    return plugin != nullptr ? SX_OK : SX_FAILED;
  });
  return *plugin;
}

}  // namespace

sx_plugin load_library(const std::filesystem::path& path) {
  try {
    const sx_plugin& offered = enter(path);
    if (offered.abi_major != SX_ABI_MAJOR || offered.abi_minor > SX_ABI_MINOR) {
      throw Error(fmt::format("it needs ABI {}.{}, but this sexpgpu has ABI {}.{}",
                              offered.abi_major, offered.abi_minor, SX_ABI_MAJOR, SX_ABI_MINOR));
    }
    // An older plugin's table is shorter, and offers none of what was appended since.
    sx_plugin plugin{};
    std::memcpy(&plugin, &offered, std::min<size_t>(offered.size, sizeof plugin));
    return plugin;
  } catch (const std::runtime_error& failure) {
    throw Error(fmt::format("cannot load the plugin {}: {}", path.string(), failure.what()));
  }
}

std::filesystem::path executable_path() { return boost::dll::program_location(); }

}  // namespace sx::host
