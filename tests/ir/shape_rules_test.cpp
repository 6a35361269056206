#include <gtest/gtest.h>

#include <functional>

#include "core/ir/term.hpp"
#include "core/ir/verify.hpp"
#include "tests/backends/case.hpp"

namespace sx::ir {
namespace {

using test::Terms;
using test::trace;
using test::turn_type;

class ShapeRules : public testing::Test, public Builder {
 protected:
  Id f32(const Shape& shape) { return input({SX_F32, shape}); }
  std::string text(Id id) const { return to_string(type(id)); }

  Id x = f32({2, 3}), ids = input({SX_I32, {2, 3}}), flags = input({SX_BOOL, {2, 3}});
};

template <class Action>
ShapeError failure_of(const Action& action) {
  try {
    action();
  } catch (const ShapeError& error) {
    return error;
  }
  return {"accepted", nullptr, {}};
}

#define EXPECT_REFUSED(expression, message) \
  EXPECT_STREQ(failure_of([&] { return expression; }).what(), message)

TEST_F(ShapeRules, InferTypes) {
  EXPECT_EQ(text(pointwise(SX_LESS, {x, x})), "bool[2 3]");
  EXPECT_EQ(text(pointwise(SX_SELECT, {flags, ids, cast(x, SX_I32)})), "i32[2 3]");
  EXPECT_EQ(text(transpose(f32({2, 3, 5}), {2, 0, 1})), "f32[5 2 3]");
  EXPECT_EQ(text(broadcast(x, {4, 2, 3})), "f32[4 2 3]");
  EXPECT_EQ(text(matmul(f32({7, 2, 3}), f32({7, 3, 5}))), "f32[7 2 5]");
  EXPECT_EQ(text(gather(f32({9, 4, 5}), ids)), "f32[2 3 4 5]");
  const Graph body = trace({turn_type, type(x)}, [](const Terms& in) { return Ids{in[1], in[1]}; });
  const Ids results = loop(4, body, {x}, {});
  EXPECT_EQ(text(results[0]), "f32[2 3]");
  EXPECT_EQ(text(results[1]), "f32[4 2 3]");
}

TEST_F(ShapeRules, Pointwise) {
  EXPECT_REFUSED(pointwise(SX_ADD, {x}), "add takes 2 operands, not 1");
  EXPECT_REFUSED(pointwise(SX_ADD, {x, ids}), "add cannot mix f32 with i32");
  EXPECT_REFUSED(pointwise(SX_ADD, {flags, flags}), "add takes numbers, not bool");
  EXPECT_REFUSED(pointwise(SX_MUL, {x, f32({3})}),
                 "mul needs operands of one rank, not [2 3] and [3]");
  EXPECT_REFUSED(pointwise(SX_MUL, {x, f32({2, 4})}),
                 "mul has operands that differ on axis 1: 3 against 4");
  EXPECT_REFUSED(pointwise(SX_EXP, {ids}), "exp takes floats, not i32");
  EXPECT_REFUSED(pointwise(SX_RANDOM, {ids, ids}), "random takes i64, not i32");
  EXPECT_REFUSED(pointwise(SX_SELECT, {x, x, x}), "select takes bool, not f32");
  EXPECT_REFUSED(check(x, x, "message"), "check takes bool, not f32");
}

TEST_F(ShapeRules, ViewsAndReductions) {
  EXPECT_REFUSED(reshape(x, {7}), "reshape cannot turn [2 3] into [7]: 6 elements against 7");
  EXPECT_REFUSED(transpose(x, {1, 1}), "transpose needs each axis of [2 3] once, not [1 1]");
  EXPECT_REFUSED(broadcast(x, {4, 3}),
                 "broadcast cannot turn [2 3] into [4 3]: axis 0 is 2 against 4");
  EXPECT_REFUSED(broadcast(x, {3}), "broadcast cannot turn [2 3] into [3]: their ranks differ");
  EXPECT_REFUSED(slice(x, {0, 2}, {2, 2}),
                 "slice of 2 elements from 2 does not fit on axis 1, whose size is 3");
  EXPECT_REFUSED(pad(x, {-1, 0}, {4, 3}),
                 "pad of 2 elements from -1 does not fit on axis 0, whose size is 4");
  EXPECT_REFUSED(flip(x, 2), "flip finds no axis 2 in [2 3]");
  EXPECT_REFUSED(cumsum(flags, 0), "cumsum takes numbers, not bool");
  EXPECT_REFUSED(reduce(SX_SUM, x, {2, 2}),
                 "sum cannot turn [2 3] into [2 2]: axis 1 is 3 against 2");
}

TEST_F(ShapeRules, ProductsAndIndexing) {
  EXPECT_REFUSED(matmul(x, x), "matmul cannot multiply [2 3] by [2 3]: 3 columns against 2 rows");
  EXPECT_REFUSED(matmul(x, f32({3})), "matmul needs at least two axes, not [3]");
  EXPECT_REFUSED(matmul(f32({2, 1, 1}), f32({3, 1, 1})),
                 "matmul has operands that differ on axis 0: 2 against 3");
  EXPECT_REFUSED(gather(x, x), "gather needs integer ids, not f32");
  EXPECT_REFUSED(gather(f32({}), ids), "gather needs a table with at least one axis");
  EXPECT_REFUSED(scatter_add(x, ids, x), "scatter-add needs f32[2 3 3] as operand 3, not f32[2 3]");
}

TEST_F(ShapeRules, Sizes) {
  EXPECT_REFUSED(constant(type(x), {1, 2}), "constant f32[2 3] holds 6 elements, not 2");
  EXPECT_REFUSED(iota(type(x)), "iota gives i32 or i64, not f32");
  EXPECT_REFUSED(f32({2, 0}),
                 "a tensor cannot have the shape [2 0]: every size must be at least 1");
  EXPECT_REFUSED(
      reshape(x, {INT64_MAX, 4}),
      "a tensor cannot have the shape [9223372036854775807 4]: it has too many elements");
  EXPECT_REFUSED(
      matmul(f32({1 << 30, 1}), f32({1, 1 << 30})),
      "a tensor cannot have the shape [1073741824 1073741824]: it has too many elements");
  EXPECT_REFUSED(gather(f32(Shape(8, 1)), ids),
                 "a tensor cannot have the shape [2 3 1 1 1 1 1 1 1]: it has over 8 axes");
}

TEST_F(ShapeRules, Subgraphs) {
  const Graph body = trace({turn_type, type(x)}, [](const Terms& in) { return Ids{in[0]}; });
  EXPECT_REFUSED(loop(0, body, {}, {x}), "loop needs at least one turn, not 0");
  EXPECT_REFUSED(loop(2, body, {}, {ids}), "loop needs f32[2 3] as operand 1, not i32[2 3]");
  EXPECT_REFUSED(loop(1, body, {x}, {}), "loop carries f32[2 3] into a turn, but i64[] out of it");

  const Graph negate = trace({type(x)}, [](const Terms& in) { return Ids{-in[0]}; });
  const Graph misshapen = trace({type(x), type(x), type(x)}, [](const Terms& in) {
    return Ids{in[2].builder.reshape(in[2], {6})};
  });
  EXPECT_REFUSED(composite("mine", negate, nullptr, {x, x}), "mine takes 1 operand, not 2");
  EXPECT_REFUSED(composite("mine", negate, negate, {x}),
                 "mine needs a gradient rule that takes its operands, its results and a gradient");
  EXPECT_REFUSED(composite("mine", negate, misshapen, {x}),
                 "mine gives a gradient of f32[6] for operand 1, which is f32[2 3]");
  EXPECT_REFUSED(call(*negate, {ids}), "argument 1 should be f32[2 3], not i32[2 3]");
}

TEST_F(ShapeRules, ErrorsBlameOperandsAndAxes) {
  const sx_origin here{};
  set_origin(&here);
  const Id y = f32({4, 5});
  const ShapeError error = failure_of([&] { matmul(x, y); });
  EXPECT_EQ(error.origin, &here);
  ASSERT_EQ(error.culprits.size(), 2);
  EXPECT_EQ(std::pair(error.culprits[0].node, error.culprits[0].axis), std::pair(x, 1));
  EXPECT_EQ(std::pair(error.culprits[1].node, error.culprits[1].axis), std::pair(y, 0));
}

TEST_F(ShapeRules, TheVerifierRejectsBrokenGraphs) {
  const Id sum = pointwise(SX_ADD, {x, cast(ids, SX_F32)});
  EXPECT_THROW(extract({x}, {sum}), std::logic_error);

  const Graph good = extract({x, ids}, {sum});
  const auto verify_after = [&](const std::function<void(sx_node&)>& damage) {
    std::vector<sx_node> nodes(good->nodes, good->nodes + good->node_count);
    damage(nodes.back());
    sx_graph damaged = *good;
    damaged.nodes = nodes.data();
    verify(damaged);
  };
  static constexpr std::array<Id, 2> cyclic{0, 3}, mixed{0, 1};
  EXPECT_NO_THROW(verify_after([](sx_node&) {}));
  EXPECT_THROW(verify_after([](sx_node& it) { it.type.dims[0] = 5; }), std::logic_error);
  EXPECT_THROW(verify_after([](sx_node& it) { it.operands = cyclic.data(); }), std::logic_error);
  EXPECT_THROW(verify_after([](sx_node& it) { it.operands = mixed.data(); }), std::logic_error);
}

}  // namespace
}  // namespace sx::ir
