#include "core/ir/simplify.hpp"

#include <gtest/gtest.h>

#include "core/ir/print.hpp"
#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

const Type vector(SX_F32, {3});

using Tracer = std::function<Ids(const Terms&)>;

void expect_simplifies(const std::vector<Type>& inputs, const Tracer& from, const Tracer& to) {
  EXPECT_EQ(ir::to_text(*ir::simplify(*trace(inputs, from))), ir::to_text(*trace(inputs, to)));
}

TEST(Simplify, DropsIdentitiesAndMergesWhatThatUncovers) {
  expect_simplifies(
      {vector, vector},
      [](const Terms& in) {
        ir::Builder& builder = in[0].builder;
        const Term x{builder, builder.variable(in[0])}, one{builder, builder.variable(x.filled(1))};
        return Ids{apply(SX_EXP, x * one), apply(SX_EXP, apply(SX_STOP_GRADIENT, in[0]))};
      },
      [](const Terms& in) { return Ids(2, apply(SX_EXP, in[0])); });
}

TEST(Simplify, ScattersOntoTheOtherAddend) {
  expect_simplifies(
      {vector, {SX_I32, {3}}, vector},
      [](const Terms& in) {
        const Term spread{in[0].builder, in[0].builder.scatter_add(in[0].filled(0), in[1], in[2])};
        return Ids{in[0] + spread, spread + in[0]};
      },
      [](const Terms& in) { return Ids(2, in[0].builder.scatter_add(in[0], in[1], in[2])); });
}

TEST(Simplify, KeepsCompositesButNotTheirGradientRules) {
  const ir::Graph plain = trace({vector}, [](const Terms& in) { return Ids{-in[0]}; });
  const ir::Graph stopped =
      trace({vector}, [](const Terms& in) { return Ids{-apply(SX_STOP_GRADIENT, in[0])}; });
  const ir::Graph rule =
      trace({vector, vector, vector}, [](const Terms& in) { return Ids{in[2]}; });
  expect_simplifies(
      {vector},
      [&](const Terms& in) {
        ir::Builder& builder = in[0].builder;
        return Ids{builder.composite("f", stopped, rule, {in[0]})[0],
                   builder.composite("f", stopped, rule, {builder.variable(in[0])})[0]};
      },
      [&](const Terms& in) {
        return Ids(2, in[0].builder.composite("f", plain, nullptr, {in[0]})[0]);
      });
}

TEST(Simplify, DropsWhatNoUsedResultOfALoopNeeds) {
  // The first carried value needs the second, but nothing used needs the third or the last operand.
  const ir::Graph full =
      trace({turn_type, vector, vector, vector, vector, vector}, [](const Terms& in) {
        return Ids{in[1] + in[2], in[2] * in[4], in[3] + in[5], in[3], in[1]};
      });
  const ir::Graph lean = trace({turn_type, vector, vector, vector}, [](const Terms& in) {
    return Ids{in[1] + in[2], in[2] * in[3], in[1]};
  });
  expect_simplifies(
      {vector, vector},
      [&](const Terms& in) {
        return Ids{in[0].builder.loop(4, full, {in[0], in[1], -in[0]}, {in[1], -in[1]})[4]};
      },
      [&](const Terms& in) {
        return Ids{in[0].builder.loop(4, lean, {in[0], in[1]}, {in[1]})[2]};
      });
}

TEST(Simplify, DropsUnusedValuesThroughNestedLoops) {
  const auto nest = [](const Terms& in, size_t count) {
    std::vector<Type> types(count + 1, vector);
    types[0] = turn_type;
    const ir::Graph inner = trace(types, [](const Terms& values) {
      Ids next;
      for (size_t i = 1; i < values.size(); ++i) next.push_back(values[i] * values[i]);
      return next;
    });
    const ir::Graph outer = trace(types, [&](const Terms& values) {
      return values[0].builder.loop(2, inner, {values.begin() + 1, values.end()}, {});
    });
    return Ids{in[0].builder.loop(3, outer, Ids(count, in[0]), {})[0]};
  };
  expect_simplifies(
      {vector}, [&](const Terms& in) { return nest(in, 2); },
      [&](const Terms& in) { return nest(in, 1); });
}

}  // namespace
}  // namespace sx::test
