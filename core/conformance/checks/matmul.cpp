#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

struct Sizes {
  int64_t m, k, n;
  std::string text() const { return to_string(Shape{m, k, n}); }
};

Term matrix(Case& c, int64_t rows, int64_t columns, bool transposed, sx_dtype dtype = SX_F32) {
  if (!transposed) return c.small({rows, columns}, dtype);
  return c.term(c.transpose(c.small({columns, rows}, dtype), {1, 0}));
}

void matmuls_of_many_sizes(const Target& device) {
  for (const Sizes sizes : {Sizes{1, 1, 1},
                            {1, 17, 1},
                            {1, 33, 65},
                            {67, 31, 1},
                            {13, 1, 17},
                            {5, 7, 15},
                            {6, 16, 64},
                            {7, 63, 65},
                            {65, 129, 63},
                            {131, 72, 257},
                            {19, 150, 203},
                            {48, 200, 320},
                            {3, 5000, 5},
                            {37, 5000, 70},
                            {1031, 3, 10},
                            {4, 9, 2053}}) {
    Case c;
    for (const bool left : {false, true}) {
      for (const bool right : {false, true}) {
        const Term a = matrix(c, sizes.m, sizes.k, left), b = matrix(c, sizes.k, sizes.n, right);
        c.expect(sizes.text() + (left ? " T" : " N") + (right ? "T" : "N"), c.matmul(a, b));
      }
    }
    expect_agreement(device, c);
  }
}

void matmuls_sum_in_f32(const Target& device) {
  Case c;
  for (const Sizes sizes : {Sizes{1, 1, 1}, {7, 33, 17}, {13, 2001, 65}}) {
    const Term a = matrix(c, sizes.m, sizes.k, false, SX_BF16);
    c.expect("bf16 " + sizes.text(), c.matmul(a, matrix(c, sizes.k, sizes.n, true, SX_BF16)));
  }
  c.expect("f32", c.matmul(c.uniform({19, 5000}), c.uniform({5000, 33})), accumulated);
  expect_agreement(device, c);
}

void matmuls_keep_nans_to_their_row_and_column(const Target& device) {
  Case c;
  const Term ones = c.whole({SX_F32, {17, 17}}, 1, 1);
  const auto spot = [&](double value, const Shape& at) {
    return ones + c.term(c.pad(c.given({SX_F32, {1, 1}}, {value}), at, {17, 17}));
  };
  c.expect("product", c.matmul(spot(NAN, {3, 16}), spot(HUGE_VAL, {0, 16})));
  expect_agreement(device, c);
}

void batched_matmuls(const Target& device) {
  Case c;
  const Term a = c.small({2, 3, 17, 5}), b = c.small({2, 3, 5, 19});
  c.expect("plain", c.matmul(a, b));
  c.expect("shared right", c.matmul(a, c.broadcast(c.small({5, 19}), b.shape())));
  c.expect("shared left", c.matmul(c.broadcast(c.small({2, 1, 17, 5}), a.shape()), b));
  const Term heads = c.small({2, 17, 3, 5});
  const Id scores = c.matmul(c.transpose(heads, {0, 2, 1, 3}), c.transpose(heads, {0, 2, 3, 1}));
  c.expect("heads", scores);
  c.expect("merged heads", c.reshape(c.transpose(c.matmul(scores, a), {0, 2, 1, 3}), {34, 15}));
  c.expect("batch last", c.matmul(c.transpose(c.small({7, 9, 4}), {2, 0, 1}), c.small({4, 9, 3})));
  c.expect("many tiny", c.matmul(c.small({257, 1, 3}), c.small({257, 3, 1})));
  c.expect("summed over the batch",
           c.reduce(SX_SUM, c.matmul(b, c.transpose(b, {0, 1, 3, 2})), {1, 1, 5, 5}));
  expect_agreement(device, c);
}

void matmuls_of_views(const Target& device) {
  Case c;
  const Term x = c.small({33, 70}), a = c.small({13, 17}), b = c.small({17, 21});
  c.expect("slices", c.matmul(c.slice(x, {1, 3}, {13, 17}), c.slice(x, {9, 5}, {17, 65})));
  c.expect("flips", c.matmul(c.flip(a, 1), c.flip(c.flip(b, 0), 1)));
  c.expect("repeated row", c.matmul(c.broadcast(c.small({17}), {13, 17}), b));
  c.expect("repeated column", c.matmul(a, c.broadcast(c.small({17, 1}), {17, 21})));
  c.expect("repeated along k", c.matmul(c.broadcast(c.small({13, 1}), {13, 17}), b));
  c.expect("constant", c.matmul(a, b.filled(2)));
  c.expect("padded", c.matmul(c.pad(a, {1, 9}, {15, 33}), x));
  c.expect("scrambled", c.matmul(c.reshape(c.transpose(a, {1, 0}), {13, 17}), b));
  c.expect("gathered", c.matmul(c.gather(a, c.whole({SX_I32, {29}}, -1, 13)), b));
  // Row i of `windows` starts at element i of the padded line, as in a convolution.
  const Id line = c.pad(c.small({57}), {2}, {61});
  const Id copies = c.reshape(c.broadcast(line, {18, 61}), {18 * 61});
  const Id windows =
      c.slice(c.reshape(c.slice(copies, {0}, {17 * 62}), {17, 62}), {0, 0}, {17, 45});
  c.expect("windows", c.matmul(c.transpose(windows, {1, 0}), b));
  const Id patches =
      c.reshape(c.slice(c.small({7, 9, 5, 4}), {1, 2, 0, 1}, {5, 6, 5, 3}), {30, 15});
  c.expect("patches", c.matmul(patches, c.small({15, 32})));
  c.expect("patches, transposed", c.matmul(c.transpose(patches, {1, 0}), c.small({30, 21})));
  c.expect("with itself", c.matmul(x, c.transpose(x, {1, 0})));
  expect_agreement(device, c);
}

void matmuls_with_pointwise_neighbours(const Target& device) {
  for (const auto& [m, k, n] : {Sizes{13, 17, 19}, {4, 9, 136}, {70, 1100, 70}}) {
    Case c;
    const Term a = c.small({m, k}), b = c.small({k, n}), other = c.small({m, n});
    const auto product = [&](Term left) { return c.term(c.matmul(left, b)); };
    const Term biased = product(a) + c.term(c.broadcast(c.small({n}), other.shape()));
    c.expect("before the activation", biased);
    c.expect("after it", apply(SX_MAXIMUM, biased, biased.filled(0)));
    c.expect("operands", c.matmul(a * a + 1.0, b - 2.0));
    c.expect("residual",
             other + product(a + 1.0) *
                         c.term(c.broadcast(c.small({other.shape()[0], 1}), other.shape())));
    c.expect("two products", product(a + 2.0) - product(a + 3.0));
    c.expect("transposed", c.term(c.transpose(product(a + 4.0), {1, 0})) + c.small({n, m}));
    c.expect("sliced", c.term(c.slice(product(a + 5.0), {1, 2}, {m - 2, n - 3})) + 1.0);
    c.expect("compared", less(product(a + 6.0), other));
    c.expect("column sums", c.reduce(SX_SUM, product(-a), {1, n}));
    expect_agreement(device, c);
  }
}

void two_layers_with_their_gradients(const Target& device) {
  Case c;
  Ids variables;
  const auto linear = [&](Term x, int64_t width) {
    const Term weight = c.uniform({width, x.shape()[1]}, -0.2, 0.2), bias = c.uniform({width});
    variables.insert(variables.end(), {weight, bias});
    const Term product = c.term(c.matmul(x, c.transpose(weight, {1, 0})));
    return product + c.term(c.broadcast(bias, product.shape()));
  };
  const Term x = c.uniform({131, 77});
  const Term y = x + linear(apply(SX_TANH, linear(x, 150)), 77);
  variables.push_back(x);
  c.expect("output", y, accumulated);
  c.expect_gradients({y}, variables, accumulated);
  expect_agreement(device, c);
}

constexpr Check table[] = {
    {"matmuls of many sizes", matmuls_of_many_sizes},
    {"matmuls sum in f32", matmuls_sum_in_f32},
    {"matmuls keep NaNs to their row and column", matmuls_keep_nans_to_their_row_and_column},
    {"batched matmuls", batched_matmuls},
    {"matmuls of views", matmuls_of_views},
    {"matmuls with pointwise neighbours", matmuls_with_pointwise_neighbours},
    {"two layers with their gradients", two_layers_with_their_gradients}};

}  // namespace

std::span<const Check> matmul_checks() { return table; }

}  // namespace sx::conformance
