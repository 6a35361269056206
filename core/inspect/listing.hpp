// `sexpgpu plugins list`.
#pragma once

#include "core/host/plugins.hpp"

namespace sx::inspect {

// Each plugin by folder, with what it offers or why it cannot be loaded. Libraries load in
// processes of their own, so none can end or hang this one.
std::string listing(host::Plugins& plugins);

}  // namespace sx::inspect
