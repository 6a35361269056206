// A `masked-mean` divides by the mean count of the step's microbatches, so it is not a microbatch's
// own mean but its share of the step's. These make metrics of such shares.
#pragma once

#include "core/lang/trace.hpp"

namespace sx::experiment {

// Those of the trace's step means that `outputs` depend on.
ir::Ids step_means_behind(const lang::Trace& trace, const ir::Ids& outputs);

// A scalar whose average over the microbatches is the step's `metric`. Shares add up, but any other
// function of them, such as a perplexity, is taken of the microbatch's own means and then weighed.
Id as_share(lang::Trace& trace, Id metric);

// For evaluation: the terms that add up to `metric`, each as a weighed value and its weight. A
// masked mean weighs as many elements as it counted, and anything else the batch's `records`.
std::vector<std::pair<Id, Id>> weighed_terms(lang::Trace& trace, Id metric, int64_t records);

}  // namespace sx::experiment
