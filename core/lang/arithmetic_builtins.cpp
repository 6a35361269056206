// Pointwise operators. On numbers they compute at once, in int64 or double; with a tensor among
// their operands they record a node.
#include <fmt/core.h>

#include <cmath>
#include <sexpgpu/element.hpp>

#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::lang {
namespace {

constexpr std::string_view operand = "this operand";

bool any_tensor(Values values) { return std::ranges::any_of(values, &Value::is<Tensor>); }

sx_dtype at_least_integer(sx_dtype dtype) { return dtype == SX_BOOL ? SX_I32 : dtype; }
sx_dtype at_least_float(sx_dtype dtype) { return is_float(dtype) ? dtype : SX_F32; }

Tensor record(Interpreter& interpreter, sx_op op, Values values, sx_dtype dtype) {
  std::vector<Tensor> tensors;
  for (const Value& value : values) tensors.push_back(to_tensor(interpreter, value, dtype));
  return broadcast_pointwise(interpreter, op, tensors);
}

int64_t on_integers(sx_op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case SX_ADD: overflows = __builtin_add_overflow(a, b, &result); break;
    case SX_SUB: overflows = __builtin_sub_overflow(a, b, &result); break;
    case SX_MUL: overflows = __builtin_mul_overflow(a, b, &result); break;
    case SX_DIV: overflows = a == INT64_MIN && b == -1; [[fallthrough]];
    default: result = integer_arithmetic(op, a, b);
  }
  if (overflows) throw Error("the result does not fit a 64-bit integer");
  return result;
}

double on_floats(sx_op op, double a, double b = 0) { return to_real(real_arithmetic(op, a, b)); }

void check_divisor(const Value& divisor) {
  if (divisor.is_number() && as_number(divisor, operand) == 0) throw Error("division by zero");
}

// SX_DIV of integers rounds down.
Value combine(Interpreter& interpreter, sx_op op, const Value& a, const Value& b) {
  const std::array values{a, b};
  if (op == SX_DIV || op == SX_MOD) check_divisor(b);
  if (a.is<int64_t>() && b.is<int64_t>()) {
    return on_integers(op, as_integer(a, operand), as_integer(b, operand));
  }
  if (!any_tensor(values)) return on_floats(op, as_number(a, operand), as_number(b, operand));
  return record(interpreter, op, values, at_least_integer(common_dtype(values)));
}

template <sx_op op>
Value from_left(Interpreter& interpreter, Values values) {
  if (values.empty()) return int64_t{op == SX_MUL ? 1 : 0};
  if (!values[0].is<Tensor>() && !values[0].is_number()) {
    reject(values[0], operand, "a tensor or a number");
  }
  Value result = values[0];
  for (const Value& value : values.subspan(1)) result = combine(interpreter, op, result, value);
  return result;
}

Value subtract(Interpreter& interpreter, Values values) {
  if (values.size() > 1) return from_left<SX_SUB>(interpreter, values);
  if (!any_tensor(values)) return combine(interpreter, SX_MUL, int64_t{-1}, values[0]);
  return record(interpreter, SX_NEG, values, at_least_integer(common_dtype(values)));
}

// Integers stay integers when they divide exactly, so that (/ dim heads) can be a size.
Value ratio(Interpreter& interpreter, const Value& a, const Value& b) {
  const std::array values{a, b};
  check_divisor(b);
  if (any_tensor(values)) {
    return record(interpreter, SX_DIV, values, at_least_float(common_dtype(values)));
  }
  const bool is_exact = same_atom(combine(interpreter, SX_MOD, a, b), int64_t{0});
  if (is_exact) return combine(interpreter, SX_DIV, a, b);
  return as_number(a, operand) / as_number(b, operand);
}

Value divide(Interpreter& interpreter, Values values) {
  if (values.size() == 1) return ratio(interpreter, int64_t{1}, values[0]);
  Value result = values[0];
  for (const Value& value : values.subspan(1)) result = ratio(interpreter, result, value);
  return result;
}

// Small whole powers are products: exact for integers, and cheaper than SX_POW.
Value power(Interpreter& interpreter, Values values) {
  const auto* exponent = values[1].get_if<int64_t>();
  if (exponent != nullptr && *exponent == 0 && values[0].is<int64_t>()) return int64_t{1};
  const int64_t most_factors = values[0].is<int64_t>() ? 63 : 4;
  if (exponent != nullptr && *exponent > 0 && *exponent <= most_factors) {
    return from_left<SX_MUL>(interpreter, std::vector<Value>(*exponent, values[0]));
  }
  if (any_tensor(values)) {
    return record(interpreter, SX_POW, values, at_least_float(common_dtype(values)));
  }
  return std::pow(as_number(values[0], operand), as_number(values[1], operand));
}

template <sx_op op>
Value float_function(Interpreter& interpreter, Values values) {
  if (!any_tensor(values)) return on_floats(op, as_number(values[0], operand));
  return record(interpreter, op, values, at_least_float(common_dtype(values)));
}

Value absolute(Interpreter& interpreter, Values values) {
  if (any_tensor(values)) {
    return record(interpreter, SX_ABS, values, at_least_integer(common_dtype(values)));
  }
  return as_number(values[0], operand) < 0 ? subtract(interpreter, values) : values[0];
}

Value round_down(Interpreter& interpreter, Values values) {
  const sx_dtype dtype = common_dtype(values);
  if (!is_float(dtype)) return values[0];
  if (any_tensor(values)) return record(interpreter, SX_FLOOR, values, dtype);
  const double whole = std::floor(as_number(values[0], operand));
  return std::abs(whole) < 0x1p63 ? Value(int64_t(whole)) : Value(whole);
}

template <sx_op op>
Value logical(Interpreter& interpreter, Values values) {
  if (any_tensor(values)) return record(interpreter, op, values, SX_BOOL);
  if (op == SX_NOT) return !is_true(values[0]);
  return op == SX_AND ? std::ranges::all_of(values, is_true) : std::ranges::any_of(values, is_true);
}

Value compare(Interpreter& interpreter, sx_op op, const Value& a, const Value& b) {
  const std::array values{a, b};
  if (any_tensor(values)) {
    return record(interpreter, op, values, at_least_integer(common_dtype(values)));
  }
  const auto holds = [&](auto x, auto y) {
    return op == SX_EQUAL ? x == y : op == SX_LESS ? x < y : x <= y;
  };
  if (a.is<int64_t>() && b.is<int64_t>()) {
    return holds(as_integer(a, operand), as_integer(b, operand));
  }
  if (op == SX_EQUAL && !(a.is_number() && b.is_number())) {
    if (a.list() != nullptr && b.list() != nullptr) throw Error("lists are compared with `equal`");
    return same_atom(a, b);
  }
  return holds(as_number(a, operand), as_number(b, operand));
}

template <sx_op op, bool reversed = false>
Value compare_neighbours(Interpreter& interpreter, Values values) {
  Value all;
  for (size_t i = 1; i < values.size(); ++i) {
    const Value holds = reversed ? compare(interpreter, op, values[i], values[i - 1])
                                 : compare(interpreter, op, values[i - 1], values[i]);
    all = i == 1 ? holds : logical<SX_AND>(interpreter, std::array{all, holds});
  }
  return all;
}

Value where(Interpreter& interpreter, Values values) {
  if (!any_tensor(values)) return values[is_true(values[0]) ? 1 : 2];
  const sx_dtype dtype = common_dtype(values.subspan(1));
  const std::array tensors{to_tensor(interpreter, values[0], SX_BOOL),
                           to_tensor(interpreter, values[1], dtype),
                           to_tensor(interpreter, values[2], dtype)};
  return broadcast_pointwise(interpreter, SX_SELECT, tensors);
}

Value stop_gradient(Interpreter& interpreter, Values values) {
  if (values[0].is_number()) return values[0];
  return record(interpreter, SX_STOP_GRADIENT, values, common_dtype(values));
}

}  // namespace

std::span<const Builtin> arithmetic_builtins() {
  static constexpr Builtin table[] = {
      {"(+ &rest terms)", "The sum.", from_left<SX_ADD>},
      {"(- x &rest terms)", "x less the terms; alone, its negative.", subtract},
      {"(* &rest factors)", "The product, element by element.", from_left<SX_MUL>},
      {"(/ x &rest divisors)", "True division; alone, the reciprocal.", divide},
      {"(%quotient x y)", "x / y, which is rounded down only for integers.", from_left<SX_DIV>},
      {"(mod x y)", "The remainder of `floor-divide`, which has y's sign.", from_left<SX_MOD>},
      {"(pow x y)", "x to the power y.", power},
      {"(maximum x &rest more)", "The greatest, element by element.", from_left<SX_MAXIMUM>},
      {"(minimum x &rest more)", "The least, element by element.", from_left<SX_MINIMUM>},
      {"(abs x)", "The absolute value.", absolute},
      {"(floor x)", "x rounded down: an integer for a number, of its own dtype for a tensor.",
       round_down},
      {"(exp x)", "e to the power x.", float_function<SX_EXP>},
      {"(log x)", "The natural logarithm.", float_function<SX_LOG>},
      {"(sqrt x)", "The square root.", float_function<SX_SQRT>},
      {"(tanh x)", "The hyperbolic tangent.", float_function<SX_TANH>},
      {"(erf x)", "The error function.", float_function<SX_ERF>},
      {"(sin x)", "The sine of x radians.", float_function<SX_SIN>},
      {"(cos x)", "The cosine of x radians.", float_function<SX_COS>},
      {"(= x y &rest more)", "Whether all are equal.", compare_neighbours<SX_EQUAL>},
      {"(< x y &rest more)", "Whether they increase.", compare_neighbours<SX_LESS>},
      {"(<= x y &rest more)", "Whether they never decrease.", compare_neighbours<SX_LESS_EQUAL>},
      {"(> x y &rest more)", "Whether they decrease.", compare_neighbours<SX_LESS, true>},
      {"(>= x y &rest more)", "Whether they never increase.",
       compare_neighbours<SX_LESS_EQUAL, true>},
      {"(logical-not x)", "`not`, element by element.", logical<SX_NOT>},
      {"(logical-and x y)", "`and`, element by element.", logical<SX_AND>},
      {"(logical-or x y)", "`or`, element by element.", logical<SX_OR>},
      {"(where test x y)", "x where `test` holds, and y elsewhere.", where},
      {"(stop-gradient x)", "x, as a constant to differentiation.", stop_gradient}};
  return table;
}

}  // namespace sx::lang
