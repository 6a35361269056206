#include "backends/common/expr.hpp"

#include <numeric>

namespace sx::backend {
namespace {

int64_t floor_divide(int64_t x, int64_t divisor) { return x / divisor - (x % divisor < 0 ? 1 : 0); }

Index atom(ExprId id) { return {0, {{id, 1}}}; }

}  // namespace

Index operator+(Index left, const Index& right) {
  left.offset += right.offset;
  for (const auto& [id, factor] : right.factors) {
    left.factors[id] += factor;
    if (left.factors[id] == 0) left.factors.erase(id);
  }
  return left;
}

Index operator*(Index index, int64_t factor) {
  if (factor == 0) return {};
  index.offset *= factor;
  for (auto& term : index.factors) term.second *= factor;
  return index;
}

std::optional<int64_t> stride_along(const Exprs& exprs, const Index& index, ExprId variable) {
  int64_t stride = 0;
  for (const auto& [id, factor] : index.factors) {
    const Expr& term = exprs[id];
    if ((term.unknowns & exprs[variable].unknowns) == 0) continue;
    std::optional<int64_t> inner;
    if (id == variable) inner = 1;
    if (term.kind == Kind::bounded) inner = stride_along(exprs, term.index, variable);
    if (!inner) return std::nullopt;
    stride += factor * *inner;
  }
  return stride;
}

ExprPool::ExprPool(const Extents& extents) {
  for (const int64_t extent : extents) {
    add({.kind = Kind::variable, .extent = extent, .unknowns = Unknowns{1} << unknown_count_++});
  }
}

ExprId ExprPool::add(Expr expr) {
  for (const ExprId operand : expr.operands) expr.unknowns |= exprs_[operand].unknowns;
  for (const auto& term : expr.index.factors) expr.unknowns |= exprs_[term.first].unknowns;
  const auto [found, is_new] = ids_.try_emplace(expr, ExprId(exprs_.size()));
  if (is_new) exprs_.push_back(std::move(expr));
  return found->second;
}

Index ExprPool::flatten(std::initializer_list<ExprId> variables) const {
  Index index;
  for (const ExprId variable : variables) {
    const int64_t extent = exprs_[variable].extent;
    if (extent > 1) index = index * extent + atom(variable);
  }
  return index;
}

std::pair<int64_t, int64_t> ExprPool::range(const Index& index) const {
  int64_t least = index.offset;
  int64_t most = index.offset;
  for (const auto& [id, factor] : index.factors) {
    (factor < 0 ? least : most) += factor * (exprs_[id].extent - 1);
  }
  return {least, most};
}

ExprPool::Division ExprPool::divide(const Index& index, int64_t divisor) {
  // index = whole * unit + rest, with rest never negative and as small as it can be.
  const auto split = [&](int64_t unit) {
    Index whole;
    Index rest{index.offset};
    for (const auto& [id, factor] : index.factors) {
      (factor % unit == 0 ? whole.factors[id] = factor / unit : rest.factors[id] = factor);
    }
    whole.offset = floor_divide(range(rest).first, unit);
    rest.offset -= whole.offset * unit;
    return Division{whole, rest};
  };
  const auto [whole, rest] = split(divisor);
  if (range(rest).second < divisor) return {whole, rest};

  // A step of a little over the divisor, as between overlapping windows, is a step in both parts.
  Index carried;
  for (const auto& [id, factor] : rest.factors) {
    if (factor > divisor) carried.factors[id] = factor / divisor;
  }
  const Index slipped = rest + carried * -divisor;
  if (range(slipped).second < divisor) return {whole + carried, slipped};

  // Fast variables that stay below a factor of the divisor need not take part in the division.
  std::vector<int64_t> factors;
  for (const auto& term : rest.factors) factors.push_back(std::abs(term.second));
  std::ranges::sort(factors, std::greater{});
  int64_t unit = divisor;
  for (const int64_t factor : factors) {
    unit = std::gcd(unit, factor);
    const auto [slow, fast] = split(unit);
    if (unit == 1 || range(fast).second >= unit) continue;
    const auto [quotient, remainder] = divide(slow, divisor / unit);
    return {quotient, remainder * unit + fast};
  }

  const int64_t quotients = range(rest).second / divisor + 1;
  return {
      whole + atom(add(
                  {.kind = Kind::quotient, .index = rest, .number = divisor, .extent = quotients})),
      atom(add({.kind = Kind::remainder, .index = rest, .number = divisor, .extent = divisor}))};
}

bool ExprPool::stays_below(const Index& index, int64_t extent) const {
  const auto [least, most] = range(index);
  return least >= 0 && most < extent;
}

ExprPool::Bounded ExprPool::bound(const Index& index, int64_t extent) {
  const ExprId id = add({.kind = Kind::bounded, .index = index, .extent = extent});
  return {extent > 1 ? atom(id) : Index{},
          add({.kind = Kind::within, .dtype = SX_BOOL, .operands = {id}})};
}

void ExprPool::collect_guards(const Index& index, std::vector<ExprId>& guards) {
  for (const auto& term : index.factors) {
    const Expr inner = exprs_[term.first];
    if (inner.kind == Kind::bounded) {
      guards.push_back(add({.kind = Kind::within, .dtype = SX_BOOL, .operands = {term.first}}));
    } else {
      collect_guards(inner.index, guards);
    }
  }
}

// Once its guards are known, an address can drop its bounds and put divided parts together again.
Index ExprPool::rejoined(const Index& index) const {
  for (const auto& [id, factor] : index.factors) {
    const Expr& part = exprs_[id];
    const Index without = index + atom(id) * -factor;
    if (part.kind == Kind::bounded) return rejoined(without + part.index * factor);
    if (part.kind != Kind::remainder) continue;
    for (const auto& [other_id, other_factor] : index.factors) {
      const Expr& other = exprs_[other_id];
      if (other.kind == Kind::quotient && other.index == part.index &&
          other.number == part.number && other_factor == factor * part.number) {
        return rejoined(without + atom(other_id) * -other_factor + part.index * factor);
      }
    }
  }
  return index;
}

ExprId ExprPool::given(sx_dtype dtype) {
  return add({.kind = Kind::given, .dtype = dtype, .unknowns = Unknowns{1} << unknown_count_++});
}

ExprId ExprPool::constant(sx_dtype dtype, int64_t bits) {
  return add({.kind = Kind::constant, .dtype = dtype, .number = bits});
}

ExprId ExprPool::position(sx_dtype dtype, const Index& index) {
  return add({.kind = Kind::position, .dtype = dtype, .index = index});
}

ExprId ExprPool::load(sx_dtype dtype, int argument, const Index& index) {
  std::vector<ExprId> guards;
  collect_guards(index, guards);
  return add({.kind = Kind::load,
              .dtype = dtype,
              .operands = guards,
              .index = rejoined(index),
              .number = argument});
}

ExprId ExprPool::apply(sx_op op, sx_dtype dtype, std::vector<ExprId> operands) {
  return add({.kind = Kind::apply, .dtype = dtype, .op = op, .operands = std::move(operands)});
}

ExprId ExprPool::multiply_add(ExprId a, ExprId b, ExprId c) {
  return add({.kind = Kind::multiply_add, .dtype = SX_F32, .operands = {a, b, c}});
}

}  // namespace sx::backend
