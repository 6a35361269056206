// First and second derivatives against differences, which the graph takes in interp's doubles.
#include <gtest/gtest.h>

#include "core/ir/differentiate.hpp"
#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

// Of two different tensors of this type, with elements between 0.5 and 1.5.
using Function = std::function<Id(ir::Builder&, Term, Term)>;
const Type matrix(SX_F32, {3, 4});

void expect_derivative(const Function& function) {
  constexpr double step = 1e-5;
  Case c;
  const Term x = c.uniform(matrix.shape(), 0.5, 1.5), y = c.uniform(matrix.shape(), 0.5, 1.5);
  const Term dx = c.uniform(matrix.shape()), dy = c.uniform(matrix.shape());
  const Term result = c.term(function(c, x, y)), weights = c.uniform(result.shape());
  const Ids gradients = ir::differentiate(c, {result}, {weights}, {x, y});
  const auto loss = [&](Term a, Term b) { return c.total(c.term(function(c, a, b)) * weights); };
  c.expect("in x", c.total(c.term(gradients[0]) * dx));
  c.expect("in y", c.total(c.term(gradients[1]) * dy));
  c.expect("along x", (loss(x + dx * step, y) - loss(x - dx * step, y)) * (0.5 / step));
  c.expect("along y", (loss(x, y + dy * step) - loss(x, y - dy * step)) * (0.5 / step));

  const Arrays found = c.run("interp");
  for (const size_t i : {0, 1}) {
    const double difference = found[i + 2].values()[0];
    EXPECT_NEAR(found[i].values()[0], difference, 1e-6 * std::abs(difference) + 1e-8) << "xy"[i];
  }
}

// A mixture of the gradients of the sum of sines, which no linear function makes constant.
Function gradient_of(const Function& function) {
  return [=](ir::Builder& b, Term x, Term y) {
    const Term u{b, b.variable(x)}, v{b, b.variable(y)};
    const Term result = apply(SX_SIN, Term{b, function(b, u, v)});
    const Ids gradients = ir::differentiate(b, {result}, {result.filled(1)}, {u, v});
    return Term{b, gradients[0]} + Term{b, gradients[1]} * 0.5;
  };
}

void expect_two_derivatives(const Function& function) {
  expect_derivative(function);
  SCOPED_TRACE("second derivative");
  expect_derivative(gradient_of(function));
}

// x * sin(y) and sin(y), with a rule that reads the second result.
Ids scaled_sine(ir::Builder& b, Term x, Term y) {
  const ir::Graph definition = trace({matrix, matrix}, [](const Terms& in) {
    return Ids{in[0] * apply(SX_SIN, in[1]), apply(SX_SIN, in[1])};
  });
  const ir::Graph rule = trace(std::vector(5, matrix), [](const Terms& in) {
    return Ids{in[4] * in[3], in[4] * in[0] * apply(SX_COS, in[1])};
  });
  return b.composite("scaled-sine", definition, rule, {x, y});
}

// Carries two floats and a counter, and stacks a third float.
Ids recurrence(ir::Builder& b, Term x, Term y) {
  const Type counter(SX_I32, matrix.shape());
  const ir::Graph body = trace({turn_type, matrix, matrix, counter, matrix}, [](const Terms& in) {
    ir::Builder& inner = in[0].builder;
    const Term turn{inner, inner.broadcast(inner.cast(in[0], SX_F32), matrix.shape())};
    const Term count{inner, inner.cast(in[3], SX_F32)};
    return Ids{apply(SX_SIN, in[2] * in[4] + turn), in[1] * count * 0.5, in[3] + 1.0,
               in[1] * in[4]};
  });
  return b.loop(3, body, {x, x.filled(1), b.full(counter, 1)}, {y});
}

Id example(sx_op op, ir::Builder& b, Term x, Term y) {
  const auto scaled_by = [&](Id id) { return x * Term{b, b.cast(id, SX_F32)}; };
  const Term positions{b, b.iota({SX_I64, matrix.shape()})};
  const Id ids = b.integers({SX_I32, {3}}, {2, 7, 2});
  switch (op) {
    case SX_INPUT: return x;
    case SX_CONSTANT: return x * 3.0;
    case SX_IOTA: return scaled_by(positions);
    case SX_IDENTITY: return b.variable(x);
    case SX_STOP_GRADIENT: return scaled_by(apply(op, apply(SX_FLOOR, y)));
    case SX_CAST: return scaled_by(b.cast(y * 3.0, SX_I32));
    case SX_NEG:
    case SX_ABS:
    case SX_EXP:
    case SX_TANH:
    case SX_ERF:
    case SX_SIN:
    case SX_COS:
    case SX_FLOOR: return apply(op, x - y);
    case SX_LOG:
    case SX_SQRT: return apply(op, x);
    case SX_ADD:
    case SX_SUB:
    case SX_MUL:
    case SX_DIV:
    case SX_POW:
    case SX_MAXIMUM:
    case SX_MINIMUM: return apply(op, x, y);
    case SX_EQUAL:
    case SX_LESS:
    case SX_LESS_EQUAL: return scaled_by(apply(op, apply(SX_FLOOR, x), apply(SX_FLOOR, y)));
    case SX_NOT: return scaled_by(apply(op, less(x, y)));
    case SX_AND:
    case SX_OR: return scaled_by(apply(op, less(x, y), less(x, x.filled(1))));
    case SX_MOD: return apply(op, x + 8.0, y + 5.0);
    case SX_RANDOM:
      return scaled_by(apply(SX_MOD, apply(SX_RANDOM, positions, positions), positions + 1.0));
    case SX_SELECT: return select(less(x, y), x * x, y);
    case SX_RESHAPE: return b.reshape(x, {2, 6});
    case SX_TRANSPOSE: return b.transpose(b.reshape(x, {2, 3, 2}), {1, 2, 0});
    case SX_BROADCAST: return b.broadcast(b.reshape(x, {3, 1, 4}), {2, 3, 5, 4});
    case SX_SLICE: return b.slice(x, {1, 2}, {2, 1});
    case SX_PAD: return b.pad(x, {1, 2}, {5, 6});
    case SX_FLIP: return b.flip(x, 1);
    case SX_SUM:
    case SX_MAX: return b.reduce(op, x, {3, 1});
    case SX_CUMSUM: return b.cumsum(x, 1);
    case SX_MATMUL: return b.matmul(b.reshape(x, {2, 3, 2}), b.reshape(y, {2, 2, 3}));
    case SX_GATHER: return b.gather(x, ids);
    case SX_SCATTER_ADD: return b.scatter_add(x, ids, y);
    case SX_CHECK: return b.check(x, less(-x, y), "never fails");
    case SX_COMPOSITE: return scaled_sine(b, x, y)[0];
    case SX_LOOP: return recurrence(b, x, y)[0];
    case SX_RESULT: return scaled_sine(b, x, y)[1];
    default: throw std::logic_error("this primitive needs an example");
  }
}

TEST(FiniteDifferences, EveryPrimitive) {
  for (int number = 0; number < SX_OP_COUNT; ++number) {
    const auto op = sx_op(number);
    SCOPED_TRACE(name_of(op));
    const ir::Graph graph = trace({matrix, matrix}, [&](const Terms& in) {
      return Ids{example(op, in[0].builder, in[0], in[1])};
    });
    EXPECT_GT(std::ranges::count(std::span(graph->nodes, graph->node_count), op, &sx_node::op), 0);
    expect_two_derivatives([&](ir::Builder& b, Term x, Term y) { return example(op, b, x, y); });
  }
}

TEST(FiniteDifferences, TransposedFactors) {
  expect_two_derivatives(
      [](auto& b, Term x, Term y) { return b.matmul(x, b.transpose(y, {1, 0})); });
  expect_two_derivatives(
      [](auto& b, Term x, Term y) { return b.matmul(b.transpose(x, {1, 0}), y); });
}

TEST(FiniteDifferences, AnOperandUsedTwice) {
  expect_two_derivatives([](auto&, Term x, Term y) { return apply(SX_POW, x, x) * (y * y); });
  expect_two_derivatives([](auto& b, Term x, Term) { return scaled_sine(b, x, x)[0]; });
  expect_two_derivatives([](auto& b, Term x, Term) { return recurrence(b, x, x)[1]; });
}

TEST(FiniteDifferences, StackedOutputs) {
  expect_two_derivatives([](auto& b, Term x, Term y) { return recurrence(b, x, y)[3]; });
}

TEST(FiniteDifferences, SeveralResultsAtOnce) {
  expect_two_derivatives([](ir::Builder& b, Term x, Term y) {
    const Ids sines = scaled_sine(b, x, y), looped = recurrence(b, {b, sines[0]}, {b, sines[1]});
    return Term{b, b.broadcast(Term{b, looped[0]} * Term{b, looped[1]}, {3, 3, 4})} +
           Term{b, looped[3]};
  });
}

TEST(FiniteDifferences, LoopsAndCompositesInsideALoop) {
  const ir::Graph body = trace({turn_type, matrix, matrix}, [](const Terms& in) {
    ir::Builder& b = in[0].builder;
    return Ids{scaled_sine(b, {b, recurrence(b, in[1], in[2])[0]}, in[2])[0]};
  });
  expect_two_derivatives([&](auto& b, Term x, Term y) { return b.loop(2, body, {x}, {y})[0]; });
}

TEST(FiniteDifferences, ALoopThatCarriesNothing) {
  const ir::Graph body = trace({turn_type, matrix}, [](const Terms& in) {
    return Ids{apply(SX_EXP, Term{in[0].builder, in[0].builder.gather(in[1], in[0])})};
  });
  expect_two_derivatives([&](auto& b, Term x, Term y) { return b.loop(3, body, {}, {x * y})[0]; });
}

}  // namespace
}  // namespace sx::test
