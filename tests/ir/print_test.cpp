#include "core/ir/print.hpp"

#include <gtest/gtest.h>

#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

const Type pair(SX_F32, {2});

TEST(Print, TextShowsNamesPositionsAndSubgraphs) {
  const sx_origin user{.line = 3, .column = 7, .file = "run.sx"};
  const sx_origin library{
      .line = 90, .column = 1, .in_library = 1, .file = "nn.sx", .caller = &user};
  const ir::Graph negate = trace({pair}, [](const Terms& in) { return Ids{-in[0]}; });
  const ir::Graph rule = trace({pair, pair, pair}, [](const Terms& in) { return Ids{in[2]}; });
  const ir::Graph body = trace({turn_type, pair}, [](const Terms& in) { return Ids{in[1]}; });

  ir::Builder builder;
  const Id x = builder.input(pair);
  const Id list = builder.constant({SX_F32, {9}}, {0.5, 1, 2, 3, 4, 5, 6, 7, 8});
  const Id negated = builder.composite("negate", negate, rule, {x})[0];
  const Id looped = builder.loop(3, body, {negated}, {})[0];
  builder.set_origin(&library);
  const Id part = builder.slice(list, {4}, {2});
  EXPECT_EQ(ir::to_text(*builder.extract({x}, {looped, part}), {"weight"}),
            R"(%0 = input weight : f32[2]
%1 = constant 0.5 1 2 3 4 5 6 7 ... : f32[9]
%2 = composite %0 "negate"
    %0 = input : f32[2]
    %1 = neg %0 : f32[2]
    return %1
  gradient rule:
    %0 = input : f32[2]
    %1 = input : f32[2]
    %2 = input : f32[2]
    return %2
%3 = result %2 [0] : f32[2]
%4 = loop %3 turns 3 carried 1
    %0 = input : i64[]
    %1 = input : f32[2]
    return %1
%5 = result %4 [0] : f32[2]
%6 = slice %1 [4] : f32[2]  ; run.sx:3:7
return %5 %6
)");
}

TEST(Print, DotEscapesLabelsAndNestsSubgraphs) {
  const ir::Graph same = trace({pair}, [](const Terms& in) { return Ids{in[0]}; });
  const ir::Graph graph = trace({pair}, [&](const Terms& in) {
    return in[0].builder.composite("f", same, nullptr, {in[0]});
  });
  EXPECT_EQ(ir::to_dot(*graph, {"x"}), R"(digraph {
  node [shape=box];
  n0 [label="input x : f32[2]"];
  n1 [label="composite \"f\""];
  n0 -> n1;
  subgraph cluster_n1_0_ {
  n1_0_0 [label="input : f32[2]"];
  n1_0_return [label="return"];
  n1_0_0 -> n1_0_return;
  }
  n1_0_return -> n1 [style=dashed];
  n2 [label="result [0] : f32[2]"];
  n1 -> n2;
  nreturn [label="return"];
  n2 -> nreturn;
}
)");
}

}  // namespace
}  // namespace sx::test
