#include "backends/cpu/codegen/scope.hpp"

#include "backends/cpu/codegen/operations.hpp"

namespace sx::cpu {

using namespace backend;

namespace {

Value both(const std::optional<Value>& first, const Value& second) {
  return first ? *first & second : second;
}

}  // namespace

Scope::Scope(Function& function, const Exprs& exprs, const Value& arguments)
    : function_(&function), exprs_(&exprs), arguments_(arguments) {
  for (const Expr& each : exprs) {
    if (each.kind == Kind::load) argument(each.number);
  }
}

void Scope::bind(ExprId id, const Value& value) {
  values_.insert_or_assign(
      id, value.function != nullptr ? value : function_->constant(value.scalar, value));
  bound_ |= expr(id).unknowns;
}

void Scope::hoist() {
  for (ExprId id = 0; id < ExprId(exprs_->size()); ++id) {
    if ((expr(id).unknowns & ~bound_) == 0) (*this)[id];
  }
}

void Scope::each(ExprId variable, const Range& range, const Body& body) {
  hoist();
  function_->loop(range, 1, [&](const Value& at) {
    Scope inner = *this;
    inner.bind(variable, at);
    body(inner, at);
  });
}

void Scope::each_vector(ExprId variable, const Range& range, int lanes, const Body& body) {
  hoist();
  const Interior interior = find_interior(variable, lanes);
  function_->steps(range, lanes, [&](const Value& at, int active) {
    Scope general = *this;
    general.lane_variable_ = variable;
    general.first_lane_ = at;
    general.lanes_ = {lanes, active};
    general.bind(variable, function_->ramp(Scalar::i64, lanes, 1) + at);
    Scope usual = general;
    std::optional<Value> is_usual = usual.assume_no_wrap();
    if (!interior.guards.empty() && active == lanes) {
      for (const ExprId guard : interior.guards)
        usual.values_.emplace(guard, function_->constant(Scalar::i1, 1));
      is_usual = both(is_usual, (interior.begin <= at) & (at <= interior.end - lanes));
    }
    if (!is_usual) return body(general, at);
    function_->when(*is_usual, [&] { body(usual, at); });
    function_->when(!*is_usual, [&] { body(general, at); });
  });
}

// Most vectors lie within one long run of a remainder, where loads need not gather.
std::optional<Value> Scope::assume_no_wrap() {
  std::optional<Value> holds;
  for (ExprId id = 0; id < ExprId(exprs_->size()); ++id) {
    const Expr& it = expr(id);
    const bool is_long_run = it.kind == Kind::remainder && it.number >= lanes_.count * 3 / 2;
    if (!is_long_run || (it.unknowns & ~bound_) != 0 || stride(id) || stride(it.index) != 1)
      continue;
    unwrapped_.emplace(it.index, it.number);
    const Value has_not_strayed = 0 <= first_position(it.index);
    holds = both(holds, has_not_strayed & (first_lane(id) <= it.number - lanes_.active));
  }
  return holds;
}

Scope::Interior Scope::find_interior(ExprId variable, int lanes) const {
  Interior interior{0, expr(variable).extent};
  for (ExprId id = 0; id < ExprId(exprs_->size()); ++id) {
    if (expr(id).kind != Kind::within) continue;
    const Expr& bounded = expr(expr(id).operands[0]);
    const int64_t offset = bounded.index.offset;
    const bool is_aligned = offset % lanes == 0 && bounded.extent % lanes == 0;
    if (is_aligned || bounded.index != Index{offset, {{variable, 1}}}) continue;
    interior.begin = std::max(interior.begin, -offset);
    interior.end = std::min(interior.end, bounded.extent - offset);
    interior.guards.push_back(id);
  }
  return interior.end - interior.begin >= 4 * lanes ? interior : Interior{};
}

Value Scope::operator[](ExprId id) {
  if (const auto known = values_.find(id); known != values_.end()) return known->second;
  return values_.emplace(id, compute(id)).first->second;
}

Value Scope::argument(int64_t number) {
  if (!pointers_.contains(number)) {
    pointers_.emplace(
        number, function_->load(Scalar::ptr, function_->address(arguments_, Scalar::ptr, number)));
  }
  return pointers_.at(number);
}

Value Scope::address(int64_t number, sx_dtype dtype, const Index& index) {
  const Value base = argument(number);
  return function_->address(base, memory_scalar(dtype), first_position(index));
}

void Scope::store(const Store& store, const Value& value) {
  const sx_dtype dtype = expr(store.value).dtype;
  const Value stored = to_memory(value, dtype);
  function_->store(stored, address(store.argument, dtype, store.index), lanes_);
}

// Whether each vector of the index counts up by one from a multiple of its width.
bool Scope::is_aligned(const Index& index) const {
  return index.offset % lanes_.count == 0 && stride(index) == 1 &&
         std::ranges::all_of(index.factors, [&](const auto& term) {
           const auto [id, factor] = term;
           if (stride(id) == 0) return factor % lanes_.count == 0;
           const Expr& atom = expr(id);
           const bool stays_aligned =
               atom.kind != Kind::remainder || atom.number % lanes_.count == 0;
           return factor == 1 &&
                  (id == lane_variable_ || (stays_aligned && is_aligned(atom.index)));
         });
}

std::optional<int64_t> Scope::stride(ExprId atom) const {
  const Expr& it = expr(atom);
  if (lane_variable_ < 0 || (it.unknowns & expr(lane_variable_).unknowns) == 0) return 0;
  if (atom == lane_variable_) return 1;
  if (it.kind == Kind::bounded) return stride(it.index);
  if (it.kind != Kind::quotient && it.kind != Kind::remainder) return std::nullopt;
  if (stride(it.index) == 0) return 0;
  const bool never_wraps = it.number % lanes_.count == 0 && is_aligned(it.index);
  if (!never_wraps && !unwrapped_.contains({it.index, it.number})) return std::nullopt;
  return it.kind == Kind::remainder ? 1 : 0;
}

std::optional<int64_t> Scope::stride(const Index& index) const {
  int64_t sum = 0;
  for (const auto& [id, factor] : index.factors) {
    const std::optional<int64_t> step = stride(id);
    if (!step) return std::nullopt;
    sum += *step * factor;
  }
  return sum;
}

// Narrow integers divide much faster, in vectors above all.
Value Scope::divide(const Expr& atom, const Value& index) const {
  int64_t most = std::max(atom.index.offset, atom.number);
  for (const auto& [id, factor] : atom.index.factors) most += std::abs(factor) * expr(id).extent;
  const Value x = convert("trunc", index, most <= INT32_MAX ? Scalar::i32 : Scalar::i64);
  return convert("zext", atom.kind == Kind::quotient ? x / atom.number : x % atom.number,
                 Scalar::i64);
}

Value Scope::first_lane(ExprId atom) {
  if (atom == lane_variable_) return first_lane_;
  if (stride(atom) == 0) return (*this)[atom];
  const Value index = first_position(expr(atom).index);
  return expr(atom).kind == Kind::bounded ? index : divide(expr(atom), index);
}

Value Scope::first_position(const Index& index) {
  Value sum = function_->constant(Scalar::i64, index.offset);
  for (const auto& [id, factor] : index.factors) sum = sum + first_lane(id) * factor;
  return sum;
}

Value Scope::position(const Index& index, Scalar scalar) {
  if (const auto step = stride(index)) {
    const Value first = convert("trunc", first_position(index), scalar);
    return *step == 0 ? first : function_->ramp(scalar, lanes_.count, *step) + first;
  }
  Value sum = index.offset;
  for (const auto& [id, factor] : index.factors) sum = sum + (*this)[id] * factor;
  return convert("trunc", sum, scalar);
}

Value Scope::load(const Expr& expr) {
  const Scalar scalar = memory_scalar(expr.dtype);
  std::optional<Value> allowed;
  for (const ExprId guard : expr.operands) allowed = both(allowed, (*this)[guard]);
  const Value base = argument(expr.number);
  const std::optional<int64_t> step = stride(expr.index);
  if ((step == 0 || step == 1) && (!allowed || allowed->lanes == 0)) {
    // What is not allowed reads the thread's scratch instead, which needs no mask.
    const Value place = function_->address(base, scalar, first_position(expr.index));
    return function_->load(scalar,
                           allowed ? select(*allowed, place, function_->parameter(2)) : place,
                           step == 0 ? Lanes{} : lanes_);
  }
  const Value at = step == 1 ? first_position(expr.index)
                             : spread(position(expr.index, Scalar::i64), lanes_.count);
  return function_->load(scalar, function_->address(base, scalar, at), lanes_, allowed);
}

// An aligned vector is all inside or all outside, which one comparison tells.
Value Scope::is_within(ExprId bounded) {
  const Expr& it = expr(bounded);
  const bool is_uniform = lanes_.count > 0 && it.extent % lanes_.count == 0 && is_aligned(it.index);
  return compare("icmp ult", is_uniform ? first_position(it.index) : (*this)[bounded], it.extent);
}

// Where a whole vector is inside padding's bounds or outside, a branch skips what is not used. A
// concatenation then computes only one of its parts.
std::optional<Value> Scope::branch_on_bounds(const Expr& select) {
  const ExprId guard = select.operands[0], inside = select.operands[1];
  if (expr(guard).kind != Kind::within ||
      (expr(guard).unknowns & expr(lane_variable_).unknowns) == 0 ||
      expr(inside).kind == Kind::load || values_.contains(inside))
    return {};
  const Value is_inside = (*this)[guard];
  if (is_inside.lanes != 0) return {};
  const Variable result(*function_, vector(select.operands[2]));
  function_->when(is_inside, [&] {
    Scope inner = *this;
    inner.values_.insert_or_assign(guard, function_->constant(Scalar::i1, 1));
    result.set(inner.vector(inside));
  });
  return result.get();
}

Value Scope::compute(ExprId id) {
  const Expr& it = expr(id);
  if (it.kind == Kind::load) return from_memory(load(it), it.dtype);
  if (it.kind == Kind::within) return is_within(it.operands[0]);
  if (it.kind == Kind::apply && it.op == SX_SELECT && lane_variable_ >= 0) {
    if (const auto chosen = branch_on_bounds(it)) return *chosen;
  }
  std::vector<Value> operands;
  operands.reserve(it.operands.size());
  for (const ExprId operand : it.operands) operands.push_back((*this)[operand]);
  switch (it.kind) {
    case Kind::quotient:
    case Kind::remainder: {
      const bool is_uniform = stride(id) == 0;
      return divide(it, is_uniform ? first_position(it.index) : position(it.index, Scalar::i64));
    }
    case Kind::bounded:
    case Kind::position: return position(it.index, register_scalar(it.dtype));
    case Kind::constant: return constant(*function_, it.dtype, it.number);
    case Kind::apply: return apply(it.op, it.dtype, operands);
    case Kind::multiply_add: return multiply_add(operands[0], operands[1], operands[2]);
    default: throw std::logic_error("a kernel uses a variable outside its loop");
  }
}

}  // namespace sx::cpu
