#include "backends/cpu/codegen/operations.hpp"

#include <sexpgpu/graph.hpp>
#include <sexpgpu/numeric.hpp>

#include "backends/cpu/codegen/math.hpp"

namespace sx::cpu {
namespace {

using enum Scalar;

Value is_nan(const Value& x) { return compare("fcmp uno", x, x); }

Value round_to_bf16(const Value& x) {
  const Value bits = convert("bitcast", x, i32);
  const Value rounded = (bits + ((bits >> 16) & 1) + 0x7fff) & -0x10000;
  return select(is_nan(x), std::nan(""), convert("bitcast", rounded, f32));
}

Value cast(const Value& x, Scalar to) {
  if (x.scalar == to) return x;
  if (to == i1) return !equal(x, 0);
  const bool is_unsigned = x.scalar <= i8;
  if (to == f32) return convert(is_unsigned ? "uitofp" : "sitofp", x, to);
  if (x.scalar != f32)
    return convert(to < x.scalar ? "trunc" : is_unsigned ? "zext" : "sext", x, to);
  const std::string name = to == i8 ? "llvm.fptoui.sat." : "llvm.fptosi.sat.";
  return x.function->call(to, x.lanes, name + mangled(to, x.lanes) + "." + mangled(f32, x.lanes),
                          {x});
}

// The processor traps on a divisor of 0, and on the least integer over -1.
Value floor_divide(const Value& x, const Value& y) {
  const Value is_zero = equal(y, 0);
  if (x.scalar == i8) return select(is_zero, 0, x / select(is_zero, 1, y));
  const Value is_minus_one = equal(y, -1);
  const Value divisor = select(is_zero | is_minus_one, 1, y);
  const Value quotient = instruction("sdiv", x, divisor);
  const Value is_inexact = !equal(quotient * divisor, x);
  const Value floored = select(is_inexact & ((x ^ y) < 0), quotient - 1, quotient);
  return select(is_zero, 0, select(is_minus_one, -x, floored));
}

Value modulo(const Value& x, const Value& y) {
  const int64_t known = y.name.starts_with('%') || y.lanes != 0 ? 0 : std::stoll(y.name);
  if (known > 0 && std::has_single_bit(uint64_t(known))) return x & (known - 1);
  return x - y * floor_divide(x, y);
}

Value random(const Value& key, const Value& counter) {
  Value bits = key + (counter + 1) * int64_t(random_increment);
  bits = (bits ^ (bits >> 30)) * int64_t(random_first_factor);
  bits = (bits ^ (bits >> 27)) * int64_t(random_second_factor);
  return (bits ^ (bits >> 31)) >> 1;
}

Value keeping_nan(const Value& result, const Value& operand) {
  return operand.scalar == f32 ? select(is_nan(operand), operand, result) : result;
}

Value compute(sx_op op, Scalar to, const Value& x, const Value& y) {
  const bool is_real = x.scalar == f32;
  switch (op) {
    case SX_CAST: return cast(x, to);
    case SX_NEG: return -x;
    case SX_ABS: return is_real ? intrinsic("fabs", {x}) : select(x < 0, -x, x);
    case SX_EXP: return exp(x);
    case SX_LOG: return log(x);
    case SX_TANH: return tanh(x);
    case SX_ERF: return erf(x);
    case SX_SIN: return sin(x);
    case SX_COS: return cos(x);
    case SX_SQRT:
    case SX_FLOOR: return intrinsic(std::string(name_of(op)), {x});
    case SX_NOT: return !x;
    case SX_ADD: return x + y;
    case SX_SUB: return x - y;
    case SX_MUL: return x * y;
    case SX_DIV: return is_real ? x / y : floor_divide(x, y);
    case SX_MOD: return is_real ? real_modulo(x, y) : modulo(x, y);
    case SX_POW: return intrinsic("pow", {x, y});
    case SX_MAXIMUM: return keeping_nan(at_least(x, y), y);
    case SX_MINIMUM: return keeping_nan(at_most(x, y), y);
    case SX_EQUAL: return equal(x, y);
    case SX_LESS: return x < y;
    case SX_LESS_EQUAL: return x <= y;
    case SX_AND: return x & y;
    case SX_OR: return x | y;
    case SX_RANDOM: return random(x, y);
    default: throw std::logic_error("not a pointwise primitive: " + std::string(name_of(op)));
  }
}

}  // namespace

Scalar register_scalar(sx_dtype dtype) { return std::array{f32, f32, i32, i64, i8, i1}.at(dtype); }
Scalar memory_scalar(sx_dtype dtype) { return std::array{f32, i16, i32, i64, i8, i8}.at(dtype); }

Value from_memory(const Value& stored, sx_dtype dtype) {
  if (dtype == SX_BF16) return convert("bitcast", convert("zext", stored, i32) << 16, f32);
  return cast(stored, register_scalar(dtype));
}

Value to_memory(const Value& value, sx_dtype dtype) {
  if (dtype == SX_BF16) return convert("trunc", convert("bitcast", value, i32) >> 16, i16);
  return cast(value, memory_scalar(dtype));
}

Value constant(Function& function, sx_dtype dtype, int64_t bits) {
  if (!is_float(dtype)) return function.constant(register_scalar(dtype), bits);
  const auto real = float(std::bit_cast<double>(bits));
  return function.constant(f32, double(dtype == SX_BF16 ? from_bf16(to_bf16(real)) : real));
}

Value apply(sx_op op, sx_dtype dtype, const std::vector<Value>& operands) {
  if (op == SX_SELECT) return select(operands[0], operands[1], operands[2]);
  const Value result = compute(op, register_scalar(dtype), operands.front(), operands.back());
  return dtype == SX_BF16 ? round_to_bf16(result) : result;
}

Value fold_start(Function& function, sx_op op, sx_dtype dtype) {
  if (is_float(dtype)) return function.constant(f32, op == SX_SUM ? 0.0 : -HUGE_VAL);
  const int64_t least = dtype == SX_I64 ? INT64_MIN : dtype == SX_I32 ? INT32_MIN : 0;
  return constant(function, dtype, op == SX_SUM ? 0 : least);
}

Value fold_step(sx_op op, const Value& a, const Value& b) {
  return compute(op == SX_SUM ? SX_ADD : SX_MAXIMUM, a.scalar, a, b);
}

Value fold_lanes(sx_op op, Value vector) {
  while (vector.lanes > 1) {
    const int half = vector.lanes / 2;
    const Value low = some_lanes(vector, 0, half);
    vector = fold_step(op, low, some_lanes(vector, half, half));
  }
  return vector.function->define(vector.scalar, 0, "extractelement " + vector.typed() + ", i64 0");
}

}  // namespace sx::cpu
