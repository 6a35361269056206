#include <cmath>

#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

Term by_head(Term x) { return {x.builder, x.builder.transpose(x, {0, 2, 1, 3})}; }
Term flipped(Term x) { return {x.builder, x.builder.transpose(x, {0, 1, 3, 2})}; }
Term times(Term a, Term b) { return {a.builder, a.builder.matmul(a, b)}; }
Term spread(Term x, const Shape& shape) { return {x.builder, x.builder.broadcast(x, shape)}; }

Term row_sums(Term x) {
  Shape shape = x.shape();
  shape.back() = 1;
  return {x.builder, x.builder.reduce(SX_SUM, x, shape)};
}

double scale_of(Term q) { return 1 / std::sqrt(double(q.shape().back())); }

// e^(score - shift) where the mask allows.
Term weights(const Terms& x, Term shift) {
  const Term scores = times(by_head(x[0]), flipped(by_head(x[1]))) * scale_of(x[0]);
  return select(x[3], apply(SX_EXP, scores - spread(shift, scores.shape())), scores.filled(0));
}

Ids forward(const Terms& x) {
  const Term sums = row_sums(weights(x, x[4].filled(0)));
  const Term lse = select(equal(sums, sums.filled(0)), sums, apply(SX_LOG, sums));
  const Shape shape = lse.shape();
  return {by_head(times(weights(x, lse) * x[4], by_head(x[2]))),
          lse.builder.reshape(lse, {shape[0], shape[1], shape[2]})};
}

Ids backward(const Terms& x) {
  Shape rows = x[6].shape();
  rows.push_back(1);
  const Term p = weights(x, {x[6].builder, x[6].builder.reshape(x[6], rows)});
  const Term dp = times(by_head(x[7]), flipped(by_head(x[2]))) * x[4];
  const Term ds = p * (dp - spread(row_sums(p * dp), p.shape())) * scale_of(x[0]);
  return {by_head(times(ds, by_head(x[1]))), by_head(times(flipped(ds), by_head(x[0]))),
          by_head(times(flipped(p * x[4]), by_head(x[7])))};
}

Ids call(Case& c, const std::string& name, const std::function<Ids(const Terms&)>& definition,
         const Ids& operands) {
  std::vector<Type> types;
  for (const Id id : operands) types.push_back(c.type(id));
  return c.composite(name, trace(types, definition), nullptr, operands);
}

void expect_attention(Case& c, Ids operands, const Shape& out_shape) {
  const Ids results = call(c, "sexpgpu/nn:attention", forward, operands);
  c.expect("out", results[0], accumulated);
  c.expect("lse", results[1], accumulated);
  operands.insert(operands.end(), {results[0], results[1], c.uniform(out_shape)});
  for (const Id gradient : call(c, "sexpgpu/nn:attention-backward", backward, operands))
    c.expect("gradient", gradient, accumulated);
}

// Key less query, for each pair.
Term distances(Case& c, const Shape& pairs) {
  return spread(c.term(c.iota({SX_I32, {1, pairs[3]}})), pairs) -
         spread(c.term(c.iota({SX_I32, {pairs[2], 1}})), pairs);
}

void causal_attention_of_many_sizes(const Target& device) {
  for (const Shape& shape : {Shape{1, 1, 1, 1},
                             {2, 16, 2, 16},
                             {3, 19, 3, 20},
                             {1, 64, 2, 32},
                             {2, 131, 1, 36},
                             {1, 700, 1, 7}}) {
    Case c;
    const Shape pairs{shape[0], shape[2], shape[1], shape[1]};
    const Term ahead = distances(c, pairs);
    expect_attention(c,
                     {c.uniform(shape, -3, 3), c.uniform(shape, -3, 3), c.uniform(shape),
                      less(ahead, ahead.filled(1)), c.full({SX_F32, pairs}, 1)},
                     shape);
    expect_agreement(device, c);
    expect(c.run(device, 1) == c.run(device, 5), "the results differ on 1 and 5 threads");
  }
}

void attention_in_a_window_that_leaves_rows_empty(const Target& device) {
  Case c;
  const Shape pairs{1, 2, 150, 97};
  const Term ahead = distances(c, pairs);
  const Term window = apply(SX_AND, less(ahead, ahead.filled(-3)), less(ahead.filled(-20), ahead));
  expect_attention(c,
                   {c.uniform({1, 150, 2, 9}), c.uniform({1, 97, 2, 9}), c.uniform({1, 97, 2, 9}),
                    window, c.full({SX_F32, pairs}, 1)},
                   {1, 150, 2, 9});
  expect_agreement(device, c);
}

void attention_with_stored_masks_and_computed_operands(const Target& device) {
  Case c;
  const Shape shape{2, 37, 3, 17};
  const Shape pairs{2, 3, 37, 37};
  const Term packed = c.uniform({2, 37, 3, 34});
  const Term shared_head = spread(c.uniform({2, 37, 1, 17}), shape);
  expect_attention(
      c,
      {apply(SX_TANH, c.term(c.slice(packed, {0, 0, 0, 17}, shape))), shared_head,
       by_head(c.uniform({2, 3, 37, 17})), spread(c.whole({SX_BOOL, {2, 1, 37, 37}}, 0, 1), pairs),
       c.whole({SX_F32, pairs}, 0, 2)},
      shape);
  expect_agreement(device, c);
}

constexpr Check table[] = {
    {"causal attention of many sizes", causal_attention_of_many_sizes},
    {"attention in a window that leaves rows empty", attention_in_a_window_that_leaves_rows_empty},
    {"attention with stored masks and computed operands",
     attention_with_stored_masks_and_computed_operands}};

}  // namespace

std::span<const Check> attention_checks() { return table; }

}  // namespace sx::conformance
