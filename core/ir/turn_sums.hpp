// Sums over the turns of a reverse loop that are cheaper to take afterwards than to carry.
#pragma once

#include <optional>

#include "core/ir/recurrence.hpp"

namespace sx::ir {

class TurnSums {
 public:
  // `forward_turn` counts down as the loop's own turn counts up.
  TurnSums(Builder& builder, Recurrence& loop, Id forward_turn)
      : builder_(builder), loop_(loop), forward_turn_(forward_turn) {}

  // The sum of `term` over all turns, if it is one row of a table in each turn, or a shallow
  // product. The loop then stacks what that takes, and the result depends on `stand_ins`.
  std::optional<Id> defer(Id term);

  // An input for each of the loop's stacks, to be replaced once the loop is closed.
  const Ids& stand_ins() const { return stand_ins_; }

 private:
  Id stack_of(Id value);
  Id side_by_side(Id matrix, int axis);

  Builder& builder_;
  Recurrence& loop_;
  Id forward_turn_;
  Ids stand_ins_;
};

}  // namespace sx::ir
