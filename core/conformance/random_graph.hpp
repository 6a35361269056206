// Random graphs whose values stay near 1 and away from ties, so that tolerances can be tight.
#pragma once

#include "core/conformance/case.hpp"

namespace sx::conformance {

// Adds a graph, drawn from the case's seed, with several outputs and their gradients.
void add_random_graph(Case& c);

}  // namespace sx::conformance
