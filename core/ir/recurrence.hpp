// Makes a loop of a computation that was recorded for one turn.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

struct Recurrence {
  int64_t turns;
  Id turn;      // an i64[] input
  Ids carried;  // inputs
  Ids first;    // for each of `carried`, its value in the first turn
  Ids next;     // and in the following one
  Ids each;     // to be stacked
};

// The last carried values, then the stacks. What is the same in every turn is computed once,
// outside. The loop also stacks what its gradient would otherwise compute again: the carried
// values, and the results of slow operations. `simplify` drops those if nothing reads them.
Ids close_loop(Builder& builder, const Recurrence& recurrence);

}  // namespace sx::ir
