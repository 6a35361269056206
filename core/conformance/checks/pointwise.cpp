#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

constexpr double inf = HUGE_VAL, nan = NAN;

std::vector<sx_op> unary_ops(sx_dtype dtype) {
  if (dtype == SX_BOOL) return {SX_NOT};
  if (is_integer(dtype)) return {SX_NEG, SX_ABS};
  return {SX_NEG, SX_ABS, SX_EXP, SX_LOG, SX_SQRT, SX_TANH, SX_ERF, SX_SIN, SX_COS, SX_FLOOR};
}

std::vector<sx_op> binary_ops(sx_dtype dtype) {
  if (dtype == SX_BOOL) return {SX_AND, SX_OR, SX_EQUAL, SX_LESS, SX_LESS_EQUAL};
  std::vector ops{SX_ADD,     SX_SUB,     SX_MUL,   SX_DIV,  SX_MOD,
                  SX_MAXIMUM, SX_MINIMUM, SX_EQUAL, SX_LESS, SX_LESS_EQUAL};
  if (is_float(dtype)) ops.push_back(SX_POW);
  if (dtype == SX_I64) ops.push_back(SX_RANDOM);
  return ops;
}

Tolerance tolerance_of(sx_op op, sx_dtype dtype) {
  Tolerance tolerance = dtype == SX_BF16 ? bf16_rounding : rounding;
  // Near their zeros, these are only as exact as the reduction of their argument.
  if (op == SX_SIN || op == SX_COS) tolerance.absolute = 2e-7;
  // As exp(y log x), which magnifies the rounding of a logarithm of up to 88.
  if (op == SX_POW) tolerance.relative += 1e-5;
  return tolerance;
}

std::string label(sx_op op, Term x) { return std::string(name_of(op)) + " " + to_string(x.type()); }

void expect_unary(Case& c, Term x) {
  for (const sx_op op : unary_ops(x.type().dtype)) {
    c.expect(label(op, x), apply(op, x), tolerance_of(op, x.type().dtype));
  }
}

void expect_binary(Case& c, Term x, Term y) {
  for (const sx_op op : binary_ops(x.type().dtype)) {
    c.expect(label(op, x), apply(op, x, y), tolerance_of(op, x.type().dtype));
  }
}

void expect_casts(Case& c, Term x) {
  for (const sx_dtype to : all_dtypes) {
    c.expect(label(SX_CAST, x) + " to " + std::string(name_of(to)), c.cast(x, to));
  }
}

Term ordinary(Case& c, const Shape& shape, sx_dtype dtype) {
  if (is_float(dtype)) return c.uniform(shape, -4, 4, dtype);
  return dtype == SX_BOOL ? c.small(shape, dtype) : c.whole({dtype, shape}, -300, 300);
}

Array special_values(sx_dtype dtype) {
  if (is_float(dtype)) {
    const std::vector values{0.0,   -0.0,   1.0,   -1.0,  0.5,  -0.5,  2.0,   -2.0,   3.0,   -3.0,
                             1e-30, -1e-30, 1e-4,  -1e-4, 9.5,  -9.5,  87.0,  -87.0,  88.5,  89.0,
                             -110., 255.0,  256.0, 1e4,   -1e6, 3e9,   -3e9,  1e19,   -1e19, 1e30,
                             3e38,  -3e38,  inf,   -inf,  nan,  1.001, 0.999, 0x1p31, 0x1p63};
    return make_array({dtype, {std::ssize(values)}}, values);
  }
  std::vector<Element> values{0,         1,
                              -1,        2,
                              -2,        7,
                              -7,        127,
                              128,       255,
                              256,       INT32_MAX,
                              INT32_MIN, INT32_MIN + 1,
                              257,       3,
                              16777217,  INT64_MAX,
                              INT64_MIN, int64_t{1} << 32};
  for (Element& value : values) value = narrow(value, dtype);
  return {{dtype, {std::ssize(values)}}, values};
}

void pointwise_on_every_dtype(const Target& device) {
  for (const sx_dtype dtype : all_dtypes) {
    Case c;
    for (const Shape& shape : {Shape{}, {15}, {3, 17}, {2, 1, 65}}) {
      const Term x = ordinary(c, shape, dtype), y = ordinary(c, shape, dtype);
      expect_unary(c, x);
      expect_binary(c, x, y);
      expect_casts(c, x);
      c.expect(label(SX_SELECT, x), select(c.small(shape, SX_BOOL), x, y));
    }
    expect_agreement(device, c);
  }
}

void pointwise_around_vector_widths(const Target& device) {
  Case c;
  for (const int64_t size : {1, 2, 7, 15, 16, 17, 31, 63, 64, 65, 127, 4099, 100003}) {
    const Term x = c.small({size}), y = c.small({size});
    c.expect("size " + std::to_string(size), select(less(x, y), x * y, x + 1.0));
  }
  expect_agreement(device, c);
}

void unary_special_values_and_casts(const Target& device) {
  for (const sx_dtype dtype : all_dtypes) {
    Case c;
    const Term x = c.given(special_values(dtype));
    expect_unary(c, x);
    expect_casts(c, x);
    expect_agreement(device, c);
  }
}

void every_pair_of_special_values(const Target& device) {
  for (const sx_dtype dtype : number_dtypes) {
    Case c;
    const Term x = c.given(special_values(dtype));
    const int64_t n = x.type().count();
    expect_binary(c, c.term(c.broadcast(c.reshape(x, {n, 1}), {n, n})),
                  c.term(c.broadcast(x, {n, n})));
    expect_agreement(device, c);
  }
}

void functions_are_accurate_over_their_range(const Target& device) {
  Case c;
  for (const double limit : {1e-3, 1.0, 6.0, 80.0, 9000.0})
    expect_unary(c, c.uniform({2003}, -limit, limit));
  expect_agreement(device, c);
}

void constant_operands(const Target& device) {
  Case c;
  const Term x = c.given(special_values(SX_F32));
  for (const double exponent : {0.0, 0.5, -0.5, -1.0, 3.0, -2.0, 1.5}) {
    c.expect("power " + std::to_string(exponent), apply(SX_POW, x, x.filled(exponent)),
             tolerance_of(SX_POW, SX_F32));
  }
  c.expect("times zero", x * 0.0);
  c.expect("relu", apply(SX_MAXIMUM, x, x.filled(0)));
  for (const sx_dtype dtype : {SX_I32, SX_I64}) {
    const Term n = c.given(special_values(dtype));
    for (const double divisor : {0, -1, 2, -4, 7}) {
      c.expect("over " + std::to_string(divisor), n / n.filled(divisor));
      c.expect("modulo " + std::to_string(divisor), apply(SX_MOD, n, n.filled(divisor)));
    }
  }
  expect_agreement(device, c);
}

void constants_and_iota(const Target& device) {
  Case c;
  for (const sx_dtype dtype : all_dtypes) {
    c.expect("listed", c.constant({dtype, {2, 3}}, {0, 1, 2.5, -3, 100, 0.1}));
    c.expect("uniform", c.full({dtype, {5, 17}}, 1));
    c.expect("scalar", c.full({dtype, {}}, 3));
  }
  c.expect("long", c.integers({SX_I64, {2}}, {INT64_MAX, INT64_MIN + 1}));
  c.expect("iota", c.iota({SX_I32, {3, 5, 17}}));
  c.expect("transposed iota", c.transpose(c.iota({SX_I64, {19, 7}}), {1, 0}));
  const Term counter = c.term(c.iota({SX_I64, {5, 33}}));
  const Term key = c.term(c.broadcast(c.whole(turn_type, 0, 1000), {5, 33}));
  c.expect("random", apply(SX_RANDOM, key, counter));
  expect_agreement(device, c);
}

constexpr Check table[] = {
    {"pointwise on every dtype", pointwise_on_every_dtype},
    {"pointwise around vector widths", pointwise_around_vector_widths},
    {"unary special values and casts", unary_special_values_and_casts},
    {"every pair of special values", every_pair_of_special_values},
    {"functions are accurate over their range", functions_are_accurate_over_their_range},
    {"constant operands", constant_operands},
    {"constants and iota", constants_and_iota}};

}  // namespace

std::span<const Check> pointwise_checks() { return table; }

}  // namespace sx::conformance
