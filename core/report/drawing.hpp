// The model as a person would draw it.
#pragma once

#include "core/experiment/experiment.hpp"

namespace sx::report {

// For Graphviz: from the fields to the objective, a box for each function or innermost layer, and a
// frame around each layer that calls others.
std::string draw_model(experiment::Experiment& experiment);

}  // namespace sx::report
