// The oracle itself, against values worked out by hand.
#include <gtest/gtest.h>

#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

using Values = std::vector<double>;

class Interp : public testing::Test, public Case {
 protected:
  Array result(Id id) {
    expect("", id);
    return run("interp").back();
  }
  Values values(Id id) { return result(id).values(); }
  Term list(sx_dtype dtype, const Values& items) {
    return given({dtype, {std::ssize(items)}}, items);
  }

  Term x = given({SX_F32, {2, 3}}, {1, 2, 3, 4, 5, 6});
};

TEST_F(Interp, Views) {
  EXPECT_EQ(values(transpose(x, {1, 0})), (Values{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(transpose(reshape(x, {2, 3, 1}), {1, 2, 0})), (Values{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(broadcast(slice(x, {0, 1}, {2, 1}), {2, 2})), (Values{2, 2, 5, 5}));
  EXPECT_EQ(values(pad(x, {0, 1}, {2, 4})), (Values{0, 1, 2, 3, 0, 4, 5, 6}));
  EXPECT_EQ(values(flip(x, 1)), (Values{3, 2, 1, 6, 5, 4}));
}

TEST_F(Interp, ReductionsAndProducts) {
  EXPECT_EQ(values(reduce(SX_SUM, x, {1, 3})), (Values{5, 7, 9}));
  EXPECT_EQ(values(reduce(SX_MAX, -x, {2, 1})), (Values{-1, -4}));
  EXPECT_EQ(values(cumsum(x, 1)), (Values{1, 3, 6, 4, 9, 15}));
  EXPECT_EQ(values(matmul(x, transpose(x, {1, 0}))), (Values{14, 32, 32, 77}));
  EXPECT_EQ(values(matmul(reshape(x, {2, 1, 3}), reshape(x, {2, 3, 1}))), (Values{14, 77}));
}

TEST_F(Interp, StrayIdsTouchNothing) {
  const Term ids = list(SX_I32, {1, -1, 2, 1});
  EXPECT_EQ(values(gather(x, ids)), (Values{4, 5, 6, 0, 0, 0, 0, 0, 0, 4, 5, 6}));
  EXPECT_EQ(values(scatter_add(x, ids, full({SX_F32, {4, 3}}, 1))), (Values{1, 2, 3, 6, 7, 8}));
}

TEST_F(Interp, IntegersRoundDownAndWrap) {
  const Term a = list(SX_I32, {7, -7, 7, 7, INT32_MIN}), b = list(SX_I32, {2, 2, -2, 0, -1});
  EXPECT_EQ(values(a / b), (Values{3, -4, -4, 0, INT32_MIN}));
  EXPECT_EQ(values(apply(SX_MOD, a, b)), (Values{1, 1, -1, 7, 0}));
  EXPECT_EQ(values(total(list(SX_U8, {200, 100}))), Values{44});
}

TEST_F(Interp, CastsTruncateAndSaturate) {
  const Term y = list(SX_F32, {-1.9, 1.9, 3e9, -HUGE_VAL, NAN, 0});
  EXPECT_EQ(values(cast(y, SX_I32)), (Values{-1, 1, INT32_MAX, INT32_MIN, 0, 0}));
  EXPECT_EQ(values(cast(y, SX_U8)), (Values{0, 1, 255, 0, 0, 0}));
  EXPECT_EQ(values(cast(y, SX_BOOL)), (Values{1, 1, 1, 1, 1, 0}));
}

TEST_F(Interp, OnlyBf16IsRoundedOnTheWay) {
  const Term y = list(SX_F32, {257, 259});
  EXPECT_EQ(values(y + 1e10 - 1e10), (Values{257, 259}));
  EXPECT_EQ(values(cast(cast(y, SX_BF16), SX_F32)), (Values{256, 260}));
}

TEST_F(Interp, NaNWinsEveryMaximumAndMinimum) {
  const Term y = list(SX_F32, {NAN, 1}), z = term(flip(y, 0));
  for (const Id id :
       Ids{apply(SX_MAXIMUM, y, z), apply(SX_MINIMUM, y, z), reduce(SX_MAX, y, {1})}) {
    for (const double value : values(id)) EXPECT_TRUE(std::isnan(value));
  }
}

TEST_F(Interp, RandomIsSplitMix64) {
  const Term zero = list(SX_I64, {0});
  EXPECT_EQ(result(apply(SX_RANDOM, zero, zero)).elements[0], 0xe220a8397b1dcdaf >> 1);
}

TEST_F(Interp, LoopsCarryAndStack) {
  const ir::Graph body = trace({turn_type, turn_type, turn_type},
                               [](const Terms& in) { return Ids{in[1] * in[2] + in[0], in[1]}; });
  const Ids results = loop(3, body, {full(turn_type, 1)}, {full(turn_type, 10)});
  EXPECT_EQ(values(results[0]), Values{1012});
  EXPECT_EQ(values(results[1]), (Values{1, 10, 101}));
}

TEST_F(Interp, DescribesItsPeakMemoryAndAKernelForEachNode) {
  const Type type(SX_F32, {10, 10});
  const ir::Graph body = trace(
      {turn_type, type}, [](const Terms& in) { return Ids{in[1].builder.matmul(in[1], in[1])}; });
  const ir::Graph looping =
      trace({type}, [&](const Terms& in) { return in[0].builder.loop(3, body, {in[0]}, {}); });
  const host::Plan plan = host::describe(find_backend("interp"), {}, *looping, 0);
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_EQ(plan.kernels[0].summary, "matmul f32[10 10]");
  EXPECT_EQ(plan.kernels[0].calls, 3);
  EXPECT_EQ(plan.kernels[0].flops, 2000);

  const ir::Graph chain = trace({type}, [](const Terms& in) {
    return Ids{apply(SX_SIN, apply(SX_COS, apply(SX_EXP, in[0])))};
  });
  EXPECT_EQ(host::describe(find_backend("interp"), {}, *chain, 0).working_bytes, 2 * 100 * 8);
}

}  // namespace
}  // namespace sx::test
