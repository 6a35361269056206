#include "backends/cpu/codegen/math.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "backends/cpu/codegen/function.hpp"

namespace sx::cpu {
namespace {

// Highest power first.
using Coefficients = std::initializer_list<double>;

// ln 2 in two parts, the first short enough that its multiples are exact.
constexpr double ln2_high = 355.0 / 512;
constexpr double ln2_low = std::numbers::ln2 - ln2_high;
constexpr int fraction_bits = 23;

Value polynomial(const Value& x, Coefficients coefficients, double scale = 1) {
  Value result = *coefficients.begin() * scale;
  for (const double* next = coefficients.begin() + 1; next != coefficients.end(); ++next) {
    result = multiply_add(result, x, *next * scale);
  }
  return result;
}

Value clamp(const Value& x, double limit) { return at_most(at_least(x, -limit), limit); }

// x P(x^2) / Q(x^2), which has just passed 1 at `limit`.
Value sigmoid_curve(const Value& x, double limit, Coefficients above, Coefficients below) {
  const Value near = clamp(x, limit);
  const Value square = near * near;
  const Value numerator = near * polynomial(square, above);
  return clamp(numerator / polynomial(square, below), 1);
}

// `slow` is computed only for a vector that needs it.
Value except(const Value& is_rare, const Value& usual, const std::function<Value()>& slow) {
  Function& f = *usual.function;
  const Variable result(f, usual);
  f.when(any_lane(is_rare), [&] { result.set(select(is_rare, slow(), usual)); });
  return result.get();
}

// sin(x + phase pi) = (-1)^n sin(x - (n - phase) pi). Past `limit`, that needs more digits of pi
// than these, and the C library's function `name` has them.
Value wave(const Value& x, double phase, const std::string& name) {
  constexpr double limit = 8192;
  constexpr double pi_high = 201 * 0x1p-6, pi_middle = 2029 * 0x1p-21;  // their multiples are exact
  constexpr double pi_low = std::numbers::pi - pi_high - pi_middle;
  constexpr double rounder = 0x1.8p23;  // adding it leaves n in the low bits
  const Value rounded = multiply_add(x, std::numbers::inv_pi, phase) + rounder;
  const Value turns = rounded - rounder - phase;
  Value r = x;
  for (const double part : {pi_high, pi_middle, pi_low}) r = multiply_add(turns, -part, r);
  const Value series = polynomial(r * r, {1 / 6227020800.0, -1 / 39916800.0, 1 / 362880.0,
                                          -1 / 5040.0, 1 / 120.0, -1 / 6.0, 1});
  const Value sign = convert("bitcast", rounded, Scalar::i32) << 31;
  const Value near =
      convert("bitcast", convert("bitcast", clamp(r * series, 1), Scalar::i32) ^ sign, Scalar::f32);

  return except(limit < intrinsic("fabs", {x}), near, [&] { return intrinsic(name, {x}); });
}

}  // namespace

// e^x = 2^(n-1) * 2e^r, so that the scale is finite wherever the result is.
Value exp(const Value& x) {
  constexpr double rounder = 0x1.8p23 + 126;  // adding it leaves the biased n - 1 in the low bits
  const Value near = at_most(at_least(x, -87.5), 89.0);
  const Value rounded = multiply_add(near, std::numbers::log2e, rounder);
  const Value n = rounded - rounder;
  const Value r = multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, near));
  const Value scale =
      convert("bitcast", convert("bitcast", rounded, Scalar::i32) << fraction_bits, Scalar::f32);
  return scale *
         polynomial(r, {0.00829030827, 0.0418979662, 0.166676365, 0.499991493, 0.999999707, 1}, 2);
}

// ln(2^n m) = n ln 2 + 2 artanh((m - 1) / (m + 1)), with m within a factor of sqrt 2 of 1.
Value log(const Value& x) {
  const Value is_tiny = x < 0x1p-126;
  const Value bits = convert("bitcast", select(is_tiny, x * 0x1p23, x), Scalar::i32);
  const Value exponent = instruction(
      "ashr", bits - std::bit_cast<int32_t>(float(std::numbers::sqrt2 / 2)), fraction_bits);
  const Value m = convert("bitcast", bits - (exponent << fraction_bits), Scalar::f32);
  const Value unscaled = convert("sitofp", exponent, Scalar::f32);
  const Value n = select(is_tiny, unscaled - 23.0, unscaled);
  const Value above = m - 1.0;
  const Value s = above / (m + 1.0);
  const Value series = s * polynomial(s * s, {1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1}, 2);
  const Value finite = multiply_add(n, ln2_high, multiply_add(n, ln2_low, series));
  const Value positive = select(x < HUGE_VAL, finite, x);
  return select(x <= 0.0, select(equal(x, 0.0), -HUGE_VAL, std::nan("")), positive);
}

Value sin(const Value& x) { return wave(x, 0, "sin"); }
Value cos(const Value& x) { return wave(x, 0.5, "cos"); }

// While the quotient is small, its rounding adds at most 1, and a fused multiply-add is exact.
Value real_modulo(const Value& x, const Value& y) {
  const Value quotient = intrinsic("floor", {x / y});
  const Value near = intrinsic("fma", {-quotient, y, x});
  const Value is_exact = (intrinsic("fabs", {quotient}) < 0x1p22) & equal(near, near);
  const Value rest = except(!is_exact, near, [&] { return instruction("frem", x, y); });
  return select(((rest < 0) ^ (y < 0)) & !equal(rest, 0), rest + y, rest);
}

Value tanh(const Value& x) {
  return sigmoid_curve(x, 10, {1.33547143e-08, 2.06091249e-05, 0.0034955909, 0.13381028, 1},
                       {7.77658123e-07, 0.000328563922, 0.025876993, 0.467143436, 1});
}

Value erf(const Value& x) {
  return sigmoid_curve(
      x, 4.25,
      {1.9867838e-06, 0.000284566367, 0.00388335393, 0.0531017757, 0.193545261, 1.12837914},
      {3.74202147e-05, 0.00118557404, 0.0152072703, 0.115350086, 0.504857577, 1});
}

}  // namespace sx::cpu
