// Finds where values that are not finite come from: an operation of the step, or an update.
#pragma once

#include "core/base/error.hpp"
#include "core/ir/graph.hpp"
#include "core/weights/states.hpp"

namespace sx::train {

// The message of the checks below.
constexpr std::string_view culprit_message = "the first value that is not finite";

// The same graph, with a check after each operation that can turn finite values into others.
ir::Graph with_finite_checks(const sx_graph& graph);

// Names the first trained parameter that holds NaN or infinity after `step`. Minus infinity passes,
// since a mask may start with it.
std::optional<Error> find_spoilt_weight(const experiment::Experiment& experiment,
                                        const weights::States& states, int64_t step);

}  // namespace sx::train
