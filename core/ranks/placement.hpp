// Shares out a machine among the ranks that run on it.
#pragma once

#include "core/ranks/group.hpp"

namespace sx::ranks {

struct Placement {
  uint32_t local_rank;  // among the ranks on this machine
  uint32_t local_ranks;
  uint32_t threads;  // this rank's share of the CPUs
};

// Call it before any thread is started, since it may widen the CPUs that new ones run on.
Placement place(Group& group);

std::string host_name();

}  // namespace sx::ranks
