#include "backends/cpu/codegen/scope.hpp"

#include "backends/cpu/codegen/operations.hpp"

namespace sx::cpu {

using namespace backend;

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
  function_->steps(range, lanes, [&](const Value& at, int active) {
    Scope inner = *this;
    inner.lane_variable_ = variable;
    inner.first_lane_ = at;
    inner.lanes_ = {lanes, active};
    inner.bind(variable, function_->ramp(Scalar::i64, lanes, 1) + at);
    body(inner, at);
  });
}

Value Scope::operator[](ExprId id) {
  if (const auto known = values_.find(id); known != values_.end()) return known->second;
  return values_.emplace(id, compute(expr(id))).first->second;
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

bool Scope::varies(ExprId id) const {
  return lane_variable_ >= 0 && (expr(id).unknowns & expr(lane_variable_).unknowns) != 0;
}

bool Scope::varies(const Index& index) const {
  return std::ranges::any_of(index.factors, [&](const auto& term) { return varies(term.first); });
}

Value Scope::first_position(const Index& index) {
  Value sum = function_->constant(Scalar::i64, index.offset);
  for (const auto& [id, factor] : index.factors) {
    const Value term = id == lane_variable_ ? first_lane_
                       : varies(id)         ? first_position(expr(id).index)
                                            : (*this)[id];
    sum = sum + term * factor;
  }
  return sum;
}

Value Scope::position(const Index& index, Scalar scalar) {
  if (!varies(index)) return convert("trunc", first_position(index), scalar);
  if (const auto stride = stride_along(*exprs_, index, lane_variable_)) {
    return function_->ramp(scalar, lanes_.count, *stride) +
           convert("trunc", first_position(index), scalar);
  }
  Value sum = index.offset;
  for (const auto& [id, factor] : index.factors) sum = sum + (*this)[id] * factor;
  return convert("trunc", sum, scalar);
}

Value Scope::load(const Expr& load) {
  const Scalar scalar = memory_scalar(load.dtype);
  std::optional<Value> allowed;
  for (const ExprId guard : load.operands)
    allowed = allowed ? *allowed & (*this)[guard] : (*this)[guard];
  const Value base = argument(load.number);
  if (!varies(load.index)) {
    const Value at = first_position(load.index);
    return function_->load(
        scalar, function_->address(base, scalar, allowed ? select(*allowed, at, 0) : at));
  }
  const bool is_contiguous = stride_along(*exprs_, load.index, lane_variable_) == 1;
  const Value at = is_contiguous ? first_position(load.index) : position(load.index, Scalar::i64);
  return function_->load(scalar, function_->address(base, scalar, at), lanes_, allowed);
}

Value Scope::compute(const Expr& it) {
  if (it.kind == Kind::load) return from_memory(load(it), it.dtype);
  std::vector<Value> operands;
  operands.reserve(it.operands.size());
  for (const ExprId operand : it.operands) operands.push_back((*this)[operand]);
  switch (it.kind) {
    case Kind::quotient: return position(it.index, Scalar::i64) / it.number;
    case Kind::remainder: return position(it.index, Scalar::i64) % it.number;
    case Kind::bounded:
    case Kind::position: return position(it.index, register_scalar(it.dtype));
    case Kind::constant: return constant(*function_, it.dtype, it.number);
    case Kind::within: return compare("icmp ult", operands[0], expr(it.operands[0]).extent);
    case Kind::apply: return apply(it.op, it.dtype, operands);
    case Kind::multiply_add: return multiply_add(operands[0], operands[1], operands[2]);
    default: throw std::logic_error("a kernel uses a variable outside its loop");
  }
}

}  // namespace sx::cpu
