#include <fmt/core.h>

#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

void expect_reductions(Case& c, Term x, const Shape& to) {
  const std::string label = to_string(x.type()) + " to " + to_string(to);
  if (x.type().dtype != SX_BOOL) c.expect("sum " + label, c.reduce(SX_SUM, x, to));
  c.expect("max " + label, c.reduce(SX_MAX, x, to));
}

void expect_every_subset_of_axes(Case& c, Term x) {
  for (int subset = 1; subset < 1 << x.type().rank; ++subset) {
    Shape to = x.shape();
    for (size_t axis = 0; axis < to.size(); ++axis) {
      if ((subset >> axis & 1) != 0) to[axis] = 1;
    }
    expect_reductions(c, x, to);
  }
}

Term along(sx_op op, Term x, const Shape& to) {
  return {x.builder, x.builder.broadcast(x.builder.reduce(op, x, to), x.shape())};
}

void reductions_on_every_dtype(const Target& device) {
  for (const sx_dtype dtype : all_dtypes) {
    Case c;
    expect_every_subset_of_axes(c, c.small({7, 67}, dtype));
    expect_agreement(device, c);
  }
}

void reductions_over_every_subset_of_axes(const Target& device) {
  for (const Shape& shape : {Shape{3, 5, 2, 17}, {15, 1, 63}, {37, 61, 65}}) {
    Case c;
    expect_every_subset_of_axes(c, c.whole({SX_F32, shape}, -100, 100));
    expect_agreement(device, c);
  }
}

void long_reductions(const Target& device) {
  Case c;
  for (const Shape& shape : {Shape{300007}, {3, 70001}, {70001, 3}}) {
    expect_every_subset_of_axes(c, c.small(shape));
  }
  c.expect("no drift", c.total(c.uniform({1000003}, 0, 1)), accumulated);
  expect_agreement(device, c);
}

void reductions_of_special_values(const Target& device) {
  Case c;
  std::vector<double> values(size_t{5} * 19, -3);
  std::fill_n(values.begin(), 19, -HUGE_VAL);
  values[19 + 18] = values[2 * 19 + 1] = NAN;
  values[3 * 19 + 7] = HUGE_VAL;
  expect_every_subset_of_axes(c, c.given({SX_F32, {5, 19}}, values));
  expect_every_subset_of_axes(c, c.whole({SX_I32, {3, 17}}, INT32_MIN, INT32_MIN + 9));
  expect_every_subset_of_axes(c, c.whole({SX_I64, {3, 17}}, INT64_MIN, INT64_MIN + 9));
  expect_agreement(device, c);
}

void reductions_of_views_and_of_each_other(const Target& device) {
  Case c;
  const Term x = c.small({17, 17});
  const Term rows = along(SX_SUM, x, {17, 1}), columns = along(SX_MAX, x, {1, 17});
  c.expect("both ways", x - rows + columns);
  c.expect("rows against columns", x * c.term(c.transpose(rows, {1, 0})));
  c.expect("less the total", x - along(SX_SUM, x * rows, {1, 1}));
  c.expect("max of sums", c.reduce(SX_MAX, c.reduce(SX_SUM, x, {17, 1}), {1, 1}));
  expect_every_subset_of_axes(c, c.term(c.transpose(c.slice(x, {1, 2}, {15, 13}), {1, 0})));
  expect_agreement(device, c);
}

void cumulative_sums(const Target& device) {
  for (const sx_dtype dtype : number_dtypes) {
    Case c;
    const Term x = c.small({3, 17, 5}, dtype);
    for (int axis = 0; axis < 3; ++axis)
      c.expect("axis " + std::to_string(axis), c.cumsum(x, axis));
    c.expect("long", c.cumsum(c.small({5003}, dtype), 0));
    c.expect("from the end", c.flip(c.cumsum(c.flip(x + x, 1), 1), 1));
    expect_agreement(device, c);
  }
}

void norms_and_softmax_with_their_gradients(const Target& device) {
  for (const Shape& shape : {Shape{1, 5}, {13, 65}, {257, 128}, {3, 5003}}) {
    Case c;
    const Shape row{shape[0], 1};
    const Term x = c.uniform(shape, -3, 3), gain = c.uniform({shape[1]});
    const Term centred = x - along(SX_SUM, x, row) * (1 / double(shape[1]));
    const Term variance = along(SX_SUM, centred * centred, row) * (1 / double(shape[1]));
    const Term norm = centred / apply(SX_SQRT, variance + 1e-5) * c.term(c.broadcast(gain, shape));
    const Term shifted = x - along(SX_MAX, x, row);
    const Term log_softmax = shifted - apply(SX_LOG, along(SX_SUM, apply(SX_EXP, shifted), row));
    c.expect("norm", norm, accumulated);
    c.expect("log softmax", log_softmax, accumulated);
    c.expect_gradients({norm, log_softmax}, {x, gain}, accumulated);
    expect_agreement(device, c);
  }
}

void results_do_not_depend_on_the_thread_count(const Target& device) {
  Case c;
  const Term x = c.uniform({1031, 257});
  expect_every_subset_of_axes(c, x);
  c.expect("deep product", c.matmul(c.uniform({5, 20011}), c.uniform({20011, 7})));
  c.expect("weight gradient", c.matmul(c.transpose(x, {1, 0}), c.uniform({1031, 65})));
  c.expect("scatter", c.scatter_add(c.uniform({7, 257}), c.whole({SX_I32, {1031}}, 0, 6), x));
  c.expect("cumsum", c.cumsum(c.reshape(x, {x.type().count()}), 0));
  const Arrays alone = c.run(device, 1);
  for (const uint32_t threads : {2, 3}) {
    const Arrays shared = c.run(device, threads);
    for (size_t i = 0; i < alone.size(); ++i) {
      expect(shared[i] == alone[i],
             fmt::format("output {} differs on 1 and {} threads", i, threads));
    }
  }
}

constexpr Check table[] = {
    {"reductions on every dtype", reductions_on_every_dtype},
    {"reductions over every subset of axes", reductions_over_every_subset_of_axes},
    {"long reductions", long_reductions},
    {"reductions of special values", reductions_of_special_values},
    {"reductions of views and of each other", reductions_of_views_and_of_each_other},
    {"cumulative sums", cumulative_sums},
    {"norms and softmax with their gradients", norms_and_softmax_with_their_gradients},
    {"results do not depend on the thread count", results_do_not_depend_on_the_thread_count}};

}  // namespace

std::span<const Check> reduction_checks() { return table; }

}  // namespace sx::conformance
