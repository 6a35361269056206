// Makes a flow of a program's graph.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

Flow lower(const sx_program& program, const Target& target);

}  // namespace sx::backend
