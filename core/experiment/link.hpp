// Joins an experiment's pieces into the programs that experiment.hpp describes.
#pragma once

#include "core/experiment/traced.hpp"

namespace sx::experiment {

ir::Graph link_initialization(const Traced& traced, bool with_parameters);
Program link_step(const Traced& traced);
Program link_evaluation(const Traced& traced, const Pass& pass);

}  // namespace sx::experiment
