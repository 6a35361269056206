// A `masked-mean` divides by the mean count of the step's microbatches, so it is not a microbatch's
// own mean but its share of the step's. These make metrics of such shares.
#pragma once

#include "core/lang/trace.hpp"

namespace sx::experiment {

// Those of the trace's step means that `outputs` depend on.
ir::Ids step_means_behind(const lang::Trace& trace, const ir::Ids& outputs);

// `value` times `weight`, or 0 where that is 0, even if the value is not finite.
Id weighed(ir::Builder& builder, Id value, Id weight);

// A scalar whose average over the microbatches is the step's `metric`. Shares add up, but any other
// function of them, such as a perplexity, is taken of the microbatch's own means and then weighed.
Id as_share(lang::Trace& trace, Id metric);

}  // namespace sx::experiment
