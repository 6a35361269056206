#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

const Type square(SX_F32, {17, 17});

Term transposed(Term x) { return {x.builder, x.builder.transpose(x, {1, 0})}; }
Term times(Term a, Term b) { return {a.builder, a.builder.matmul(a, b)}; }
Term row(Term stack, Term turn) { return {stack.builder, stack.builder.gather(stack, turn)}; }
Term spread(Term turn) {
  return {turn.builder, turn.builder.broadcast(turn.builder.cast(turn, SX_F32), square.shape())};
}

void expect_all(Case& c, const std::string& label, const Ids& results,
                Tolerance tolerance = exact) {
  for (size_t i = 0; i < results.size(); ++i) {
    c.expect(label + " " + std::to_string(i), results[i], tolerance);
  }
}

void carried_values_that_move(const Target& device) {
  using Body = std::function<Ids(const Terms&)>;
  const std::vector<std::pair<std::string, Body>> bodies{
      {"swap", [](const Terms& in) { return Ids{in[2], in[1]}; }},
      {"pass through", [](const Terms& in) { return Ids{in[1], in[2] + in[1]}; }},
      {"fibonacci", [](const Terms& in) { return Ids{in[2], in[1] + in[2]}; }},
      {"both new", [](const Terms& in) { return Ids{in[1] + in[2], in[1] - in[2]}; }},
      {"transpose",
       [](const Terms& in) { return Ids{transposed(in[1]), in[2] + transposed(in[2])}; }},
      {"duplicate", [](const Terms& in) { return Ids{in[1] + in[2], in[1] + in[2]}; }},
      {"replace", [](const Terms& in) { return Ids{in[3], in[1].filled(7), in[1], in[2]}; }},
      {"running sum",
       [](const Terms& in) { return Ids{in[1] + in[3], in[2] + in[3], in[1] + in[3]}; }},
      {"crossed sums", [](const Terms& in) { return Ids{in[2] + in[3], in[1] + spread(in[0])}; }},
      {"product", [](const Terms& in) { return Ids{times(in[1], in[3]), in[2] + spread(in[0])}; }}};
  for (const int64_t turns : {2, 3}) {
    Case c;
    const Term x = c.small(square.shape()), y = c.small(square.shape());
    for (const auto& [label, body] : bodies) {
      expect_all(c, label,
                 c.loop(turns, trace({turn_type, square, square, square}, body), {x, y}, {x}));
    }
    expect_agreement(device, c);
  }
}

void stacked_outputs_of_every_dtype(const Target& device) {
  Case c;
  const ir::Graph body = trace({turn_type, square}, [](const Terms& in) {
    const Term shifted = in[1] + spread(in[0]);
    Ids each{in[0], in[1], transposed(shifted), shifted, shifted, in[1].filled(3)};
    for (const sx_dtype dtype : all_dtypes) each.push_back(shifted.builder.cast(shifted, dtype));
    return each;
  });
  const Ids stacks = c.loop(5, body, {}, {c.small(square.shape())});
  expect_all(c, "stack", stacks);
  c.expect("summed", c.reduce(SX_SUM, stacks[2], {1, 17, 17}));
  expect_agreement(device, c);
}

void stacked_products_in_bf16(const Target& device) {
  Case c;
  const Term batches = c.small({3, 17, 17}, SX_BF16), weight = c.small(square.shape(), SX_BF16);
  const ir::Graph body = trace({turn_type, batches.type(), weight.type()}, [](const Terms& in) {
    return Ids{times(row(in[1], in[0]), in[2])};
  });
  expect_all(c, "stack", c.loop(3, body, {}, {batches, weight}));
  expect_agreement(device, c);
}

void loops_that_accumulate(const Target& device) {
  Case c;
  const Term batches = c.small({4, 17, 17}), ids = c.whole({SX_I32, {4, 17}}, -1, 17);
  const Type bias(SX_F32, {1, 17});
  const ir::Graph body =
      trace({turn_type, square, square, bias, batches.type(), ids.type()}, [&](const Terms& in) {
        ir::Builder& builder = in[0].builder;
        const Term x = row(in[4], in[0]);
        return Ids{in[1] + times(transposed(x), x),
                   builder.scatter_add(in[2], row(in[5], in[0]), x),
                   in[3] + Term{builder, builder.reduce(SX_SUM, x, bias.shape())}};
      });
  const Id zeros = c.full(square, 0);
  expect_all(c, "from zero", c.loop(4, body, {zeros, zeros, c.full(bias, 0)}, {batches, ids}));
  const Term start = c.small(square.shape()) + 1.0;
  expect_all(c, "from a value", c.loop(4, body, {start, start, c.small({1, 17})}, {batches, ids}));
  c.expect("the value afterwards", start * 2.0);
  expect_agreement(device, c);
}

void nested_loops(const Target& device) {
  Case c;
  const ir::Graph inner = trace({turn_type, square, square}, [](const Terms& in) {
    return Ids{transposed(in[1]) + in[2] * spread(in[0]), in[1]};
  });
  const ir::Graph outer = trace({turn_type, square}, [&](const Terms& in) {
    const Ids results = in[0].builder.loop(3, inner, {in[1]}, {spread(in[0])});
    return Ids{in[1] - Term{in[0].builder, results[0]} * 2.0, results[1]};
  });
  expect_all(c, "result", c.loop(4, outer, {c.small(square.shape())}, {}));
  expect_agreement(device, c);
}

void a_recurrence_with_its_gradients(const Target& device) {
  Case c;
  const Term start = c.uniform(square.shape()), weight = c.uniform(square.shape(), -0.3, 0.3);
  const Term steps = c.uniform({6, 17, 17});
  const ir::Graph body = trace({turn_type, square, square, steps.type()}, [](const Terms& in) {
    const Term next = apply(SX_TANH, times(in[1], transposed(in[2])) + row(in[3], in[0]));
    return Ids{next, next * in[1]};
  });
  const Ids results = c.loop(6, body, {start}, {weight, steps});
  expect_all(c, "result", results, accumulated);
  c.expect_gradients(results, {start, weight, steps}, accumulated);
  expect_agreement(device, c);
}

void recurrences_by_a_fixed_matrix(const Target& device) {
  for (const Shape& sizes : {Shape{2, 3}, {13, 16}, {7, 67}, {5, 450}, {3, 1601}}) {
    Case c;
    const Type state(SX_F32, sizes), matrix(SX_F32, {sizes[1], sizes[1]});
    const ir::Graph body = trace({turn_type, state, matrix}, [](const Terms& in) {
      const Term product = times(in[1], in[2]);
      return Ids{in[0].builder.cast(less(product, in[1]), SX_F32), product};
    });
    const Term start = c.small(sizes), weight = c.small(matrix.shape());
    expect_all(c, to_string(sizes), c.loop(4, body, {start}, {weight}));
    expect_all(c, to_string(sizes) + " T", c.loop(5, body, {start}, {transposed(weight)}));
    expect_agreement(device, c);
  }
}

void unclaimed_composites_run_from_their_definition(const Target& device) {
  Case c;
  const ir::Graph inner = trace({square, square}, [](const Terms& in) {
    return Ids{times(in[0], in[1]), in[0], in[1] + 1.0};
  });
  const ir::Graph outer = trace({square}, [&](const Terms& in) {
    return in[0].builder.composite("inner", inner, nullptr, {in[0], transposed(in[0])});
  });
  const Ids first = c.composite("outer", outer, nullptr, {c.small(square.shape())});
  expect_all(c, "first", first);
  c.expect("second", c.composite("outer", outer, nullptr, {first[2]})[0]);
  expect_agreement(device, c);
}

constexpr Check table[] = {{"carried values that move", carried_values_that_move},
                           {"stacked outputs of every dtype", stacked_outputs_of_every_dtype},
                           {"stacked products in bf16", stacked_products_in_bf16},
                           {"loops that accumulate", loops_that_accumulate},
                           {"nested loops", nested_loops},
                           {"recurrences by a fixed matrix", recurrences_by_a_fixed_matrix},
                           {"a recurrence with its gradients", a_recurrence_with_its_gradients},
                           {"unclaimed composites run from their definition",
                            unclaimed_composites_run_from_their_definition}};

}  // namespace

std::span<const Check> loop_checks() { return table; }

}  // namespace sx::conformance
