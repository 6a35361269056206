// The scalar expressions inside a kernel: what to compute for one element, and where to find it.
#pragma once

#include <map>
#include <optional>
#include <sexpgpu/type.hpp>

namespace sx::backend {

using ExprId = int;

// A kernel's loop variables, which are also its first expressions.
namespace axis {
inline constexpr ExprId batch = 0, row = 1, segment = 2, column = 3, depth = 4;
inline constexpr int count = 5;
}  // namespace axis

using Extents = std::array<int64_t, axis::count>;

// A set of variables and givens.
using Unknowns = uint64_t;

// offset + the sum of factor * atom.
struct Index {
  int64_t offset = 0;
  std::map<ExprId, int64_t> factors;
  auto operator<=>(const Index&) const = default;
};

Index operator+(Index left, const Index& right);
Index operator*(Index index, int64_t factor);

enum class Kind {
  // Atoms: i64 values below `extent`.
  variable,
  quotient,   // index / number
  remainder,  // index % number
  bounded,    // index, which may stray outside; a load at such a place must not touch memory

  given,         // a value that the kernel supplies, such as a row's sum
  constant,      // number, as in an SX_CONSTANT
  position,      // index
  within,        // whether the bounded operand has not strayed
  load,          // argument `number` at index; the operands say whether that is safe
  apply,         // op of the operands
  multiply_add,  // of three operands
};

struct Expr {
  Kind kind;
  sx_dtype dtype = SX_I64;
  sx_op op = SX_IDENTITY;
  std::vector<ExprId> operands;
  Index index;
  int64_t number = 0;
  int64_t extent = 0;
  Unknowns unknowns = 0;  // that it depends on
  auto operator<=>(const Expr&) const = default;
};

using Exprs = std::vector<Expr>;

// How far `index` moves with each step of `variable`, if that is always the same.
std::optional<int64_t> stride_along(const Exprs& exprs, const Index& index, ExprId variable);

// Makes each distinct expression once.
class ExprPool {
 public:
  explicit ExprPool(const Extents& extents);

  const Exprs& exprs() const { return exprs_; }

  // The row-major position among these variables.
  Index flatten(std::initializer_list<ExprId> variables) const;

  struct Division {
    Index quotient, remainder;
  };
  Division divide(const Index& index, int64_t divisor);

  bool stays_below(const Index& index, int64_t extent) const;

  struct Bounded {
    Index index;
    ExprId is_within;
  };
  Bounded bound(const Index& index, int64_t extent);

  ExprId given(sx_dtype dtype);
  ExprId constant(sx_dtype dtype, int64_t bits);
  ExprId position(sx_dtype dtype, const Index& index);
  ExprId load(sx_dtype dtype, int argument, const Index& index);
  ExprId apply(sx_op op, sx_dtype dtype, std::vector<ExprId> operands);
  ExprId multiply_add(ExprId a, ExprId b, ExprId c);

 private:
  ExprId add(Expr expr);
  std::pair<int64_t, int64_t> range(const Index& index) const;
  Index rejoined(const Index& index) const;
  void collect_guards(const Index& index, std::vector<ExprId>& guards);

  Exprs exprs_;
  std::map<Expr, ExprId> ids_;
  int unknown_count_ = 0;
};

}  // namespace sx::backend
