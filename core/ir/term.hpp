// Pointwise nodes in the notation of arithmetic.
#pragma once

#include <cmath>

#include "core/ir/builder.hpp"

namespace sx::ir {

struct Term {
  Builder& builder;
  Id id;

  operator Id() const { return id; }
  Type type() const { return builder.type(id); }
  Shape shape() const { return type().shape(); }
  Term filled(double value) const { return {builder, builder.full(type(), value)}; }
};

template <class... Rest>
Term apply(sx_op op, Term first, Rest... rest) {
  return {first.builder, first.builder.pointwise(op, {first, rest...})};
}

inline Term operator-(Term x) { return apply(SX_NEG, x); }
inline Term operator+(Term x, Term y) { return apply(SX_ADD, x, y); }
inline Term operator-(Term x, Term y) { return apply(SX_SUB, x, y); }
inline Term operator*(Term x, Term y) { return apply(SX_MUL, x, y); }
inline Term operator/(Term x, Term y) { return apply(SX_DIV, x, y); }
inline Term operator+(Term x, double y) { return x + x.filled(y); }
inline Term operator-(Term x, double y) { return x - x.filled(y); }
inline Term operator-(double x, Term y) { return y.filled(x) - y; }
inline Term operator*(Term x, double y) { return x * x.filled(y); }

inline Term equal(Term x, Term y) { return apply(SX_EQUAL, x, y); }
inline Term less(Term x, Term y) { return apply(SX_LESS, x, y); }
inline Term is_finite(Term x) { return less(apply(SX_ABS, x), x.filled(INFINITY)); }
inline Term select(Term condition, Term x, Term y) { return apply(SX_SELECT, condition, x, y); }

}  // namespace sx::ir
