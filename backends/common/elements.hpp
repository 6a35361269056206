// Writes elements of a flow's values as expressions. Views become index arithmetic here.
#pragma once

#include "backends/common/expr.hpp"
#include "backends/common/fuse.hpp"

namespace sx::backend {

class Elements {
 public:
  Elements(const Flow& flow, const Fusion& fusion, int group, const Extents& extents)
      : flow_(flow), fusion_(fusion), group_(group), pool_(extents) {}

  ExprPool& pool() { return pool_; }

  // The element at a row-major position.
  ExprId at(ValueId id, const Index& index);

  // Declares a member of the group to be supplied by the kernel.
  ExprId give(ValueId id);

  // The argument that is a value's buffer, and the values of all arguments so far.
  int argument(ValueId id);
  const std::vector<ValueId>& arguments() const { return arguments_; }

 private:
  ExprId compute(ValueId id, const Index& index);
  ExprId view(const Value& value, Index index);
  ExprId gather(const Value& value, const Index& index);
  ExprId pointwise(const Value& value, const Index& index);
  ExprId or_zero(ExprId is_within, ExprId element);

  const Flow& flow_;
  const Fusion& fusion_;
  int group_;
  ExprPool pool_;
  std::map<std::pair<ValueId, Index>, ExprId> known_;
  std::map<ValueId, ExprId> givens_;
  std::vector<ValueId> arguments_;
};

}  // namespace sx::backend
