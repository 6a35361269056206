// Equal nodes are one, so two expressions have the same canonical form when their ids are equal.
#include <gtest/gtest.h>

#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

class Canonical : public testing::Test, public Case {
 protected:
  sx_op op(Id id) const { return node(id).op; }

  Term x = uniform({2, 3}), y = uniform({2, 3}), flags = small({2, 3}, SX_BOOL);
  Term row = uniform({1, 3}), column = uniform({2, 1});
};

TEST_F(Canonical, EqualNodesAreOneButInputsAndVariablesAreNot) {
  const sx_origin first{}, second{};
  set_origin(&first);
  const Id sum = x + y;
  set_origin(&second);
  EXPECT_EQ(x + y, sum);
  EXPECT_EQ(node(sum).origin, &first);
  EXPECT_NE(variable(x), variable(x));
  EXPECT_NE(input(x.type()), input(x.type()));
  EXPECT_NE(check(x, flags, "one"), check(x, flags, "another"));
  EXPECT_EQ(op(term(variable(x.filled(1))) * x), SX_MUL);
}

TEST_F(Canonical, WhatDoesNothingVanishes) {
  for (const Id id :
       {reshape(x, {2, 3}), transpose(x, {0, 1}), broadcast(x, {2, 3}), slice(x, {0, 0}, {2, 3}),
        pad(x, {0, 0}, {2, 3}), cast(x, SX_F32), reduce(SX_SUM, x, {2, 3}),
        reduce(SX_MAX, x, {2, 3}), check(x, flags.filled(1), "always true")}) {
    EXPECT_EQ(id, x);
  }
  EXPECT_EQ(flip(row, 0), row);
  EXPECT_EQ(cumsum(row, 0), row);
}

TEST_F(Canonical, ViewsOfOneKindMerge) {
  const Term z = uniform({4, 5, 6});
  EXPECT_EQ(reshape(reshape(x, {6}), {3, 2}), reshape(x, {3, 2}));
  EXPECT_EQ(transpose(transpose(z, {1, 0, 2}), {0, 2, 1}), transpose(z, {1, 2, 0}));
  EXPECT_EQ(transpose(transpose(x, {1, 0}), {1, 0}), x);
  EXPECT_EQ(slice(slice(z, {1, 1, 2}, {3, 4, 4}), {0, 2, 1}, {2, 2, 2}),
            slice(z, {1, 3, 3}, {2, 2, 2}));
  const Term thin = uniform({1, 1, 3});
  EXPECT_EQ(broadcast(broadcast(thin, {1, 2, 3}), {4, 2, 3}), broadcast(thin, {4, 2, 3}));
  EXPECT_EQ(flip(flip(x, 1), 1), x);
}

TEST_F(Canonical, UniformConstantsAreBroadcastScalars) {
  const Id twos = x.filled(2);
  EXPECT_EQ(op(twos), SX_BROADCAST);
  EXPECT_EQ(constant(x.type(), {2, 2, 2, 2, 2, 2}), twos);
  EXPECT_EQ(reshape(full({SX_F32, {6}}, 2), {2, 3}), twos);
  EXPECT_EQ(transpose(full({SX_F32, {3, 2}}, 2), {1, 0}), twos);
  EXPECT_EQ(slice(full({SX_F32, {5, 5}}, 2), {1, 1}, {2, 3}), twos);
  EXPECT_EQ(flip(twos, 0), twos);
  EXPECT_EQ(op(pad(twos, {0, 0}, {3, 3})), SX_PAD);
  EXPECT_EQ(pad(row.filled(0), {0, 0}, {2, 3}), x.filled(0));
}

TEST_F(Canonical, AViewOfARepeatedElementIsABroadcast) {
  const Term scalar = uniform({});
  EXPECT_EQ(reshape(broadcast(scalar, {6}), {2, 3}), broadcast(scalar, {2, 3}));
}

TEST_F(Canonical, ConstantsFoldInDoublePrecision) {
  EXPECT_EQ(x.filled(0.1) + 0.2, x.filled(0.1 + 0.2));
  EXPECT_EQ(apply(SX_SQRT, x.filled(2)), x.filled(std::sqrt(2.0)));
  EXPECT_EQ(less(x.filled(1), x.filled(2)), flags.filled(1));
  EXPECT_EQ(cast(cast(x.filled(257), SX_BF16), SX_F32), x.filled(256));
  EXPECT_EQ(term(full({SX_U8, {}}, 200)) * 2.0, full({SX_U8, {}}, 144));
  EXPECT_EQ(term(integers(turn_type, {INT64_MAX})) - 1.0, integers(turn_type, {INT64_MAX - 1}));
}

TEST_F(Canonical, ArithmeticComesBeforeBroadcasts) {
  const auto wide = [&](Id id) { return term(broadcast(id, {4, 2, 3})); };
  const Term a = uniform({1, 1, 3}), b = uniform({1, 2, 1});
  const auto both = [&](Id id) { return term(broadcast(id, {1, 2, 3})); };
  EXPECT_EQ(apply(SX_EXP, wide(a)) * 2.0, wide(apply(SX_EXP, a) * 2.0));
  EXPECT_EQ(wide(a) + wide(b), wide(both(a) + both(b)));
  EXPECT_EQ(cast(wide(a), SX_I32), wide(cast(a, SX_I32)));
  EXPECT_EQ(op(term(broadcast(row, {2, 3})) + term(broadcast(column, {2, 3}))), SX_ADD);
}

TEST_F(Canonical, NeutralOperandsFold) {
  const Term one = x.filled(1), yes = flags.filled(1), no = flags.filled(0);
  for (const Id id :
       Ids{x + 0.0, x.filled(0) + x, x - 0.0, x * 1.0, one * x, x / one, -(-x),
           apply(SX_POW, x, one), select(yes, x, y), select(no, y, x), select(flags, x, x)}) {
    EXPECT_EQ(id, x);
  }
  EXPECT_EQ(apply(SX_POW, x, x.filled(2)), x * x);
  EXPECT_EQ(apply(SX_AND, flags, yes), flags);
  EXPECT_EQ(apply(SX_AND, no, flags), no);
  EXPECT_EQ(apply(SX_OR, no, flags), flags);
  EXPECT_EQ(apply(SX_OR, flags, yes), yes);
  EXPECT_EQ(apply(SX_NOT, apply(SX_NOT, flags)), flags);
}

TEST_F(Canonical, WhatCouldHideANaNStays) {
  EXPECT_EQ(op(x * 0.0), SX_MUL);
  EXPECT_EQ(op(apply(SX_SUB, x, x)), SX_SUB);
  EXPECT_EQ(op(x.filled(0) / x), SX_DIV);
  EXPECT_EQ(op(equal(x, x)), SX_EQUAL);
}

TEST_F(Canonical, ReductionsOfBroadcastsReadEachElementOnce) {
  const Id rows = broadcast(row, {5, 3});
  EXPECT_EQ(reduce(SX_SUM, rows, {1, 3}), row * 5.0);
  EXPECT_EQ(reduce(SX_MAX, rows, {1, 3}), row);
  EXPECT_EQ(reduce(SX_SUM, rows, {1, 1}), term(reduce(SX_SUM, row, {1, 1})) * 5.0);
  EXPECT_EQ(reduce(SX_SUM, rows, {5, 1}), broadcast(reduce(SX_SUM, row, {1, 1}), {5, 1}));
  EXPECT_EQ(reduce(SX_SUM, x.filled(2), {2, 1}), column.filled(6));
}

TEST_F(Canonical, AdditionComesBeforeEqualTransposes) {
  const auto t = [&](Id id) { return term(transpose(id, {1, 0})); };
  EXPECT_EQ(t(x) + t(y), t(x + y));
}

TEST_F(Canonical, ALoopOfOneTurnIsInlined) {
  const ir::Graph body = trace({turn_type, x.type(), x.type()},
                               [](const Terms& in) { return Ids{in[1] * in[2], in[1], in[0]}; });
  EXPECT_EQ(loop(1, body, {x}, {y}), (Ids{x * y, reshape(x, {1, 2, 3}), full({SX_I64, {1}}, 0)}));
}

}  // namespace
}  // namespace sx::test
