// The kernel pack that runs the nodes of sums.hpp, through a group's collective.
#pragma once

#include "core/host/backend.hpp"
#include "core/ranks/group.hpp"

namespace sx::ranks {

// `backend` with that pack. A process has one group; without it, plans can only be described.
host::Backend with_sums(host::Backend backend, const Group* group = nullptr);

}  // namespace sx::ranks
