// Joins an experiment's pieces into the programs that experiment.hpp describes.
#pragma once

#include "core/experiment/traced.hpp"

namespace sx::experiment {

ir::Graph link_initialization(const Traced& traced, bool with_parameters);
Program link_step(const Traced& traced);
Program link_share(const Traced& traced, Overlap overlap);
Program link_evaluation(const Traced& traced, const Pass& pass);

// From (parameters..., input) to `output`, both nodes of the trace, as after the last step.
ir::Graph link_inference(const Traced& traced, Id input, Id output, int64_t step);

}  // namespace sx::experiment
