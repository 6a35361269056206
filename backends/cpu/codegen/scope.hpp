// Evaluates a kernel's expressions at one place in its loops. A copy is an inner scope.
#pragma once

#include <set>

#include "backends/common/kernel.hpp"
#include "backends/cpu/codegen/function.hpp"

namespace sx::cpu {

using backend::ExprId;

class Scope {
 public:
  Scope(Function& function, const backend::Exprs& exprs, const Value& arguments);

  Function& function() const { return *function_; }
  const backend::Expr& expr(ExprId id) const { return (*exprs_)[id]; }
  Lanes lanes() const { return lanes_; }

  // Sets a variable or a given.
  void bind(ExprId id, const Value& value);

  using Body = std::function<void(Scope& inner, const Value& at)>;

  // Loops over a variable, one by one or a vector at a time. What does not depend on it is
  // computed beforehand. A range of vectors begins at a multiple of `lanes`.
  void each(ExprId variable, const Range& range, const Body& body);
  void each_vector(ExprId variable, const Range& range, int lanes, const Body& body);

  // A vector if it differs from lane to lane, else a scalar.
  Value operator[](ExprId id);
  Value vector(ExprId id) { return spread((*this)[id], lanes_.count); }

  Value position(const backend::Index& index, Scalar scalar);
  Value argument(int64_t number);
  Value address(int64_t number, sx_dtype dtype, const backend::Index& index);  // of the first lane
  void store(const backend::Store& store, const Value& value);

 private:
  // Where a variable is clear of padding's edges, these guards hold and loads need no mask.
  struct Interior {
    int64_t begin = 0, end = 0;
    std::vector<ExprId> guards;
  };

  Interior find_interior(ExprId variable, int lanes) const;
  std::optional<Value> assume_no_wrap();  // and give the condition under which that is true
  void hoist();
  Value compute(ExprId id);
  std::optional<Value> branch_on_bounds(const backend::Expr& select);
  Value load(const backend::Expr& expr);
  Value is_within(ExprId bounded);
  Value first_position(const backend::Index& index);
  Value first_lane(ExprId atom);
  Value divide(const backend::Expr& atom, const Value& index) const;

  // From one lane to the next, if that is always the same.
  std::optional<int64_t> stride(const backend::Index& index) const;
  std::optional<int64_t> stride(ExprId atom) const;
  bool is_aligned(const backend::Index& index) const;

  Function* function_;
  const backend::Exprs* exprs_;
  Value arguments_;
  std::map<int64_t, Value> pointers_;
  std::map<ExprId, Value> values_;
  backend::Unknowns bound_ = 0;
  ExprId lane_variable_ = -1;
  Value first_lane_;
  Lanes lanes_;
  std::set<std::pair<backend::Index, int64_t>> unwrapped_;  // indices, and their divisors
};

}  // namespace sx::cpu
