// Offers one module of the standard library. The build names it and embeds its text.
#include <sexpgpu/plugin.hpp>

namespace {

constexpr const char* source =
#include MODULE_SOURCE
    ;

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host*, const sx_error* error) {
  return sx::offer(error,
                   [](sx::Plugin& plugin) { plugin.add(sx::make_module(MODULE_NAME, source)); });
}
