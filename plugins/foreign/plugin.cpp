// sexpgpu/foreign: `defforeign`, and the kernel that makes its calls.
#include <sexpgpu/plugin.hpp>

#include "plugins/foreign/kernel.hpp"

namespace {

constexpr const char* source =
#include "stdlib/foreign.inc"
    ;

constexpr std::array<const char*, 2> operators{"sexpgpu/foreign:call"};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_module("sexpgpu/foreign", source),
               {sx::make_function<sx::foreign::record_call>(
                   "(foreign-call library symbol arguments returns)", "See `defforeign`.")});
    sx_pack pack = sx::make_pack<sx::foreign::Kernel>("foreign", "cpu", operators.data());
    pack.is_required = 1;
    plugin.add(pack);
  });
}
