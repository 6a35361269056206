// Sizes as models have them, at which back ends take their fast paths, and sizes just off those.
#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

Term spread(Term x, const Shape& shape) { return {x.builder, x.builder.broadcast(x, shape)}; }
Term as(sx_dtype dtype, Term x) { return {x.builder, x.builder.cast(x, dtype)}; }
Term turned(Term x) { return {x.builder, x.builder.transpose(x, {1, 0})}; }
Term times(Term a, Term b) { return {a.builder, a.builder.matmul(a, b)}; }

Term along_rows(sx_op op, Term x) {
  return spread({x.builder, x.builder.reduce(op, x, {x.shape()[0], 1})}, x.shape());
}

void products_with_a_bias_and_a_residual(const Target& device) {
  for (const sx_dtype dtype : {SX_F32, SX_BF16}) {
    Case c;
    const Shape shape{24, 40};
    const Term weight = c.whole({dtype, {40, 16}}, -2, 2), residual = c.small(shape);
    const Term bias = spread(c.small({40}), shape);
    const auto product = [&] {
      return as(SX_F32, times(c.whole({dtype, {24, 16}}, -2, 2), turned(weight)));
    };
    c.expect("bias", as(dtype, product() + bias));
    c.expect("residual", residual + (product() + bias));
    c.expect("computed bias", product() + bias * 2.0);
    c.expect("bias of each row", product() + spread(c.small({24, 1}), shape));
    c.expect("part of a wider residual",
             product() + c.term(c.slice(c.small({30, 64}), {2, 8}, shape)));
    const Term shared = product();
    c.expect("a product that is also used bare", shared + bias);
    c.expect("its sums", c.reduce(SX_SUM, shared, {1, 40}));
    expect_agreement(device, c);
  }
}

void a_product_added_to_what_a_loop_carries(const Target& device) {
  Case c;
  const Type sum(SX_F32, {16, 16});
  const Term x = c.small({3, 24, 16});
  const ir::Graph body = trace({turn_type, sum, sum, x.type()}, [](const Terms& in) {
    const Term part{in[0].builder, in[0].builder.gather(in[3], in[0])};
    const Term next = in[1] + times(turned(part), part);
    return Ids{next, next - in[1] + in[2]};
  });
  const Term start = c.small(sum.shape());
  for (const Id result : c.loop(3, body, {start, start}, {x})) c.expect("carried", result);
  expect_agreement(device, c);
}

void a_head_over_an_odd_vocabulary_with_its_gradients(const Target& device) {
  for (const int64_t vocab : {65, 4099, 33001}) {
    Case c;
    const Term x = c.uniform({5, 8}), weight = c.uniform({vocab, 8}), bias = c.uniform({vocab});
    const Term logits = times(x, turned(weight)) + spread(bias, {5, vocab});
    const Term shifted = logits - along_rows(SX_MAX, logits);
    const Term sums = c.term(c.reduce(SX_SUM, apply(SX_EXP, shifted), {5, 1}));
    const Term losses = apply(SX_LOG, sums) - c.term(c.slice(shifted, {0, vocab - 1}, {5, 1}));
    c.expect("losses", losses, accumulated);
    c.expect_gradients({losses}, {x, weight, bias}, accumulated);
    expect_agreement(device, c);
  }
}

void rows_of_many_widths_in_bf16(const Target& device) {
  Case c;
  for (const int64_t width : {16, 72, 768, 4104}) {
    const Term x = as(SX_F32, c.small({37, width}, SX_BF16));
    const Term y = x - along_rows(SX_MAX, x) + along_rows(SX_SUM, x);
    c.expect("rows of " + std::to_string(width), as(SX_BF16, y));
    c.expect("their column sums", c.reduce(SX_SUM, y, {1, width}));
  }
  expect_agreement(device, c);
}

void heads_joined_and_split_along_whole_vectors(const Target& device) {
  Case c;
  const auto part = [&](int64_t start) {
    const Id heads = c.transpose(c.small({2, 3, 5, 16}, SX_BF16), {0, 2, 1, 3});
    return c.term(c.pad(c.reshape(heads, {10, 48}), {0, start}, {10, 104}));
  };
  const Term joined = part(0) + part(52) + part(56);
  c.expect("joined", joined);
  c.expect("sums", c.reduce(SX_SUM, as(SX_F32, joined), {1, 104}));
  c.expect("flipped", c.flip(c.gather(c.small({3, 64}), c.whole(turn_type, 1, 2)), 0));
  expect_agreement(device, c);
}

void many_equal_updates_some_of_which_depend_on_others(const Target& device) {
  Case c;
  Terms states;
  for (int i = 0; i < 12; ++i) states.push_back(c.small({40}));
  for (size_t i = 0; i < states.size(); ++i) {
    const Term other = i % 3 == 0 ? states[(i + 1) % states.size()] : c.small({40});
    c.expect("state " + std::to_string(i), states[i] * 2.0 + c.term(c.flip(other, 0)));
  }
  expect_agreement(device, c, states.size());
}

constexpr Check table[] = {
    {"products with a bias and a residual", products_with_a_bias_and_a_residual},
    {"a product added to what a loop carries", a_product_added_to_what_a_loop_carries},
    {"a head over an odd vocabulary with its gradients",
     a_head_over_an_odd_vocabulary_with_its_gradients},
    {"rows of many widths in bf16", rows_of_many_widths_in_bf16},
    {"heads joined and split along whole vectors", heads_joined_and_split_along_whole_vectors},
    {"many equal updates some of which depend on others",
     many_equal_updates_some_of_which_depend_on_others}};

}  // namespace

std::span<const Check> aligned_checks() { return table; }

}  // namespace sx::conformance
