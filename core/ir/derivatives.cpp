#include "core/ir/derivatives.hpp"

#include <numbers>

#include "core/ir/axes.hpp"
#include "core/ir/term.hpp"

namespace sx::ir {
namespace {

Term only_where(Term condition, Term x) { return select(condition, x, x.filled(0)); }
Term except_where(Term condition, Term x) { return select(condition, x.filled(0), x); }

// Zero, not NaN, for x^0 at x = 0.
Term in_base(Term g, Term base, Term exponent) {
  const Term slope = apply(SX_POW, base, exponent - 1.0) * exponent;
  return g * except_where(equal(exponent, exponent.filled(0)), slope);
}

// Zero, not NaN, for 0^x at x >= 0.
Term in_exponent(Term g, Term base, Term exponent, Term power) {
  const Term zero = base.filled(0);
  const Term flat = apply(SX_AND, equal(base, zero), apply(SX_LESS_EQUAL, zero, exponent));
  return g * except_where(flat, power * apply(SX_LOG, base));
}

// All to the winner of two, and half to each in a tie.
Term in_contender(Term g, Term tied, Term lost) {
  return except_where(lost, select(tied, g * 0.5, g));
}

// Equal shares to all the greatest elements; NaN to all if the greatest is.
Term in_max(Term g, Term x, Term greatest) {
  Builder& builder = x.builder;
  const Term is_top = equal(x, {builder, builder.broadcast(greatest, x.shape())});
  const Term won{builder, builder.cast(is_top, x.type().dtype)};
  const Term winners{builder, builder.reduce(SX_SUM, won, g.shape())};
  return won * Term{builder, builder.broadcast(g / winners, x.shape())};
}

// The gradient of a transposed operand is written as a transpose too. The two cancel, which leaves
// a plain product in the layout of the weight.
Id in_factor(Builder& builder, const sx_node& product, Id g, size_t which) {
  const int rank = product.type.rank;
  const Shape axes = swapping(rank, rank - 2, rank - 1);
  const auto t = [&](Id x) { return builder.transpose(x, axes); };
  const Id a = product.operands[0], b = product.operands[1];
  const sx_node& factor = builder.node(product.operands[which]);
  if (factor.op == SX_TRANSPOSE && std::ranges::equal(attributes(factor), axes)) {
    return t(which == 0 ? builder.matmul(b, t(g)) : builder.matmul(t(g), a));
  }
  return which == 0 ? builder.matmul(g, t(b)) : builder.matmul(t(a), g);
}

Id cumsum_from_end(Builder& builder, Id x, int axis) {
  return builder.flip(builder.cumsum(builder.flip(x, axis), axis), axis);
}

}  // namespace

std::optional<Id> operand_gradient(Builder& builder, Id id, Id gradient, size_t which) {
  const sx_node& node = builder.node(id);
  const auto operand = [&](size_t number) { return Term{builder, node.operands[number]}; };
  const auto other = [&] { return operand(1 - which); };
  const Term g{builder, gradient}, x = operand(which), y{builder, id};
  const Shape numbers = axis_attributes(node);
  const bool first = which == 0;

  switch (node.op) {
    case SX_IDENTITY:
    case SX_CHECK:
    case SX_ADD: return g;
    case SX_CAST: return builder.cast(g, x.type().dtype);
    case SX_NEG: return -g;
    case SX_ABS: return select(less(x, x.filled(0)), -g, only_where(less(x.filled(0), x), g));
    case SX_EXP: return g * y;
    case SX_LOG: return g / x;
    case SX_SQRT: return g / (y + y);
    case SX_TANH: return g * (1.0 - y * y);
    case SX_ERF: return g * apply(SX_EXP, -(x * x)) * (2 * std::numbers::inv_sqrtpi);
    case SX_SIN: return g * apply(SX_COS, x);
    case SX_COS: return -(g * apply(SX_SIN, x));
    case SX_SUB: return first ? g : -g;
    case SX_MUL: return g * other();
    case SX_DIV: return first ? g / other() : -(g / x * y);  // the two share their division
    case SX_MOD: return first ? g : g * ((y - other()) / x);
    case SX_POW: return first ? in_base(g, x, other()) : in_exponent(g, other(), x, y);
    case SX_MAXIMUM: return in_contender(g, equal(operand(0), operand(1)), less(x, other()));
    case SX_MINIMUM: return in_contender(g, equal(operand(0), operand(1)), less(other(), x));
    case SX_SELECT: return which == 1 ? only_where(operand(0), g) : except_where(operand(0), g);

    case SX_RESHAPE: return builder.reshape(g, x.shape());
    case SX_TRANSPOSE: return builder.transpose(g, inverse(numbers));
    case SX_BROADCAST: return builder.reduce(SX_SUM, g, x.shape());
    case SX_SLICE: return builder.pad(g, numbers, x.shape());
    case SX_PAD: return builder.slice(g, numbers, x.shape());
    case SX_FLIP: return builder.flip(g, int(numbers[0]));

    case SX_SUM: return builder.broadcast(g, x.shape());
    case SX_MAX: return in_max(g, x, y);
    case SX_CUMSUM: return cumsum_from_end(builder, g, int(numbers[0]));
    case SX_MATMUL: return in_factor(builder, node, g, which);
    case SX_GATHER: return builder.scatter_add(x.filled(0), operand(1), g);
    case SX_SCATTER_ADD: return first ? gradient : builder.gather(g, operand(1));

    case SX_STOP_GRADIENT:
    case SX_FLOOR: return {};
    default:
      throw std::logic_error(std::string(name_of(node.op)) + " has no derivative of its own");
  }
}

}  // namespace sx::ir
