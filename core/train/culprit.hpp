// Traces a loss or gradient that is not finite to the operation that first made such a value.
#pragma once

#include "core/ir/graph.hpp"

namespace sx::train {

// The message of the checks below.
constexpr std::string_view culprit_message = "the first value that is not finite";

// The same graph, with a check after each operation that can turn finite values into others.
ir::Graph with_finite_checks(const sx_graph& graph);

}  // namespace sx::train
