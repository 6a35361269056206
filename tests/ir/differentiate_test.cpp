// What finite differences cannot see: ties, conventions, and the form of the gradient's graph.
#include "core/ir/differentiate.hpp"

#include <gtest/gtest.h>

#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

using Values = std::vector<double>;

class Differentiate : public testing::Test, public Case {
 protected:
  Id gradient(Id output, Id in) {
    return ir::differentiate(*this, {output}, {full(type(output), 1)}, {in})[0];
  }
  Values slopes(Id output, Id in) {
    expect("", gradient(output, in));
    return run("interp").back().values();
  }
  int64_t count(sx_op op, const Ids& outputs) const {
    return std::ranges::count(ancestors(outputs), op, [&](Id id) { return node(id).op; });
  }

  Term x = given({SX_F32, {4}}, {-1, 0, 2, 2}), zeros = x.filled(0);
};

TEST_F(Differentiate, TiesSplitAsInPyTorch) {
  EXPECT_EQ(slopes(apply(SX_MAXIMUM, x, zeros), x), (Values{0, 0.5, 1, 1}));
  EXPECT_EQ(slopes(apply(SX_MINIMUM, zeros, x), x), (Values{1, 0.5, 0, 0}));
  EXPECT_EQ(slopes(reduce(SX_MAX, x, {1}), x), (Values{0, 0, 0.5, 0.5}));
  EXPECT_EQ(slopes(apply(SX_ABS, x), x), (Values{-1, 0, 1, 1}));
}

TEST_F(Differentiate, PowersOfZeroGiveNoNaN) {
  const Term nought = given(x.type(), {0, 0, 0, 0});
  EXPECT_EQ(slopes(apply(SX_POW, x, nought), x), (Values{0, 0, 0, 0}));
  EXPECT_EQ(slopes(apply(SX_POW, nought, x * x), x), (Values{0, 0, 0, 0}));
  EXPECT_EQ(slopes(apply(SX_POW, x, x.filled(3)), x), (Values{3, 0, 12, 12}));
}

TEST_F(Differentiate, StopGradientStopsAndFloatCastsPass) {
  EXPECT_EQ(slopes(x * apply(SX_STOP_GRADIENT, x), x), (Values{-1, 0, 2, 2}));
  const Term narrow = term(cast(x, SX_BF16));
  EXPECT_EQ(slopes(narrow * narrow, x), (Values{-2, 0, 4, 4}));
  EXPECT_EQ(type(gradient(narrow, x)), x.type());
}

TEST_F(Differentiate, NoDependenceGivesZerosAndNoWork) {
  const Term other = uniform({4});
  EXPECT_EQ(gradient(apply(SX_EXP, other), x), zeros);
  EXPECT_EQ(gradient(cast(cast(x, SX_I32), SX_F32), x), zeros);
  EXPECT_EQ(gradient(x * other + apply(SX_FLOOR, x) + apply(SX_LOG, other), x), other);
}

TEST_F(Differentiate, AVariableIsApartFromTheValueItStartsAs) {
  const Term own = term(variable(x));
  EXPECT_EQ(gradient(own * x, own), x);
}

TEST_F(Differentiate, AWeightsGradientIsAPlainProduct) {
  const Term in = uniform({5, 3}), weight = uniform({2, 3}), g = uniform({5, 2});
  const Id out = matmul(in, transpose(weight, {1, 0}));
  EXPECT_EQ(ir::differentiate(*this, {out}, {g}, {in, weight}),
            (Ids{matmul(g, weight), matmul(transpose(g, {1, 0}), in)}));
}

TEST_F(Differentiate, BothGradientsOfAQuotientShareOneDivision) {
  const Term divisor = uniform({1}), g = uniform({4});
  const Id quotient = x / term(broadcast(divisor, {4}));
  const int64_t forward = 1;
  EXPECT_EQ(count(SX_DIV, ir::differentiate(*this, {quotient}, {g}, {x, divisor})), forward + 1);
}

TEST_F(Differentiate, ManySlicesDoNotEachCostTheWhole) {
  constexpr int64_t rows = 100;
  const Term whole = uniform({rows + 1, 3});
  Id sum = full({SX_F32, {2, 2}}, 0);
  Values wanted(3 * (rows + 1));
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = i * 37 % rows, column = i % 2;
    sum = term(sum) + term(slice(whole, {row, column}, {2, 2})) * double(i);
    for (const int64_t offset : {0, 1, 3, 4}) wanted[3 * row + column + offset] += double(i);
  }
  int64_t added = 0;
  for (const Id id : ancestors({gradient(sum, whole)}))
    added += node(id).op == SX_ADD ? type(id).count() : 0;
  EXPECT_LT(added, 20 * whole.type().count());
  EXPECT_EQ(slopes(sum, whole), wanted);
}

TEST_F(Differentiate, NodesKeepTheOriginOfTheirForwardNode) {
  const sx_origin forward{}, elsewhere{};
  set_origin(&forward);
  const Id y = apply(SX_SIN, x);
  set_origin(&elsewhere);
  EXPECT_EQ(node(gradient(y, x)).origin, &forward);
  EXPECT_EQ(origin(), &elsewhere);
}

TEST_F(Differentiate, ARuleServesOnlyWhenJustTheFirstResultHasAGradient) {
  const ir::Graph twice =
      trace({x.type()}, [](const Terms& in) { return Ids{in[0] * 2.0, in[0] * 3.0}; });
  const ir::Graph rule =
      trace(std::vector(4, x.type()), [](const Terms& in) { return Ids{in[3] * 7.0}; });
  const Ids results = composite("f", twice, rule, {x});
  EXPECT_EQ(slopes(results[0], x), Values(4, 7));
  EXPECT_EQ(slopes(results[1], x), Values(4, 3));
  EXPECT_EQ(slopes(term(results[0]) + term(results[1]), x), Values(4, 5));
  EXPECT_EQ(slopes(composite("f", twice, nullptr, {x})[0], x), Values(4, 2));
}

TEST_F(Differentiate, ACarriedValueThatNoGradientReachesAddsNoNaN) {
  const ir::Graph body = trace({turn_type, x.type(), x.type()}, [](const Terms& in) {
    return Ids{in[1] * 2.0, in[2] + apply(SX_SQRT, in[1])};
  });
  EXPECT_EQ(slopes(loop(3, body, {x, x}, {})[0], x), Values(4, 8));
}

}  // namespace
}  // namespace sx::test
