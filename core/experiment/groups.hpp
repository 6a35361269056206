// Which optimizer updates each parameter.
#pragma once

#include "core/experiment/parameters.hpp"

namespace sx::experiment {

struct Group {
  std::string label;              // "adamw", or "adamw-2" where there are several
  const lang::Record* optimizer;  // null if the group is frozen, or is the buffers
  std::vector<size_t> members;    // positions among the parameters
  bool is_buffers = false;
};

// `optimizer` is the run file's: one optimizer, or `groups` of them. Throws unless every group
// takes some parameter, and every parameter is taken. Buffers form a last group of their own.
std::vector<Group> form_groups(const lang::Record& optimizer,
                               const std::vector<NamedParameter>& parameters,
                               const lang::Trace& trace);

}  // namespace sx::experiment
