#include <sexpgpu/pack.hpp>

#include "tests/backends/case.hpp"
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Doubles its first operand, a matrix, or does as a test says.
struct Twice {
  static inline std::function<bool(const sx_offer&, sx_terms&)> negotiate;
  static inline float factor = 2;
  static inline int alive = 0, runs = 0;

  static std::unique_ptr<Twice> claim(const sx_offer& offer, sx_terms& terms) {
    if (!negotiate(offer, terms)) return nullptr;
    return std::make_unique<Twice>(offer.operands[0], offer.results[0]);
  }

  Twice(const sx_layout& operand, const sx_layout& result) : from(operand), to(result) { ++alive; }
  Twice(const Twice&) = delete;
  ~Twice() { --alive; }

  void run(const sx_call& call) const {
    ++runs;
    if (factor == 0) throw std::runtime_error("out of luck");
    const auto* x = static_cast<const float*>(call.operands[0]);
    auto* y = static_cast<float*>(call.results[0]);
    for (int64_t i = 0; i < to.type.dims[0]; ++i) {
      for (int64_t j = 0; j < to.type.dims[1]; ++j) {
        y[i * to.strides[0] + j * to.strides[1]] =
            factor * x[i * from.strides[0] + j * from.strides[1]];
      }
    }
  }

  sx_layout from, to;
};

class Packs : public testing::Test {
 protected:
  Packs() {
    Twice::negotiate = [](const sx_offer&, sx_terms&) { return true; };
    Twice::factor = 2;
    Twice::runs = 0;
  }
  ~Packs() override { EXPECT_EQ(Twice::alive, 0); }

  // Of a view of the numbers from 0 to 47. Its second operand is all 2.
  static ir::Graph twice(const std::function<Id(ir::Builder&, Id)>& view) {
    ir::Builder builder;
    const Id x =
        view(builder, builder.variable(builder.cast(builder.iota({SX_I32, {4, 12}}), SX_F32)));
    const Type type = builder.type(x);
    const auto definition = trace({type, type}, [](const Terms& it) { return Ids{it[0] * it[1]}; });
    return builder.extract(
        {}, builder.composite("test:twice", definition, nullptr, {x, builder.full(type, 2)}));
  }

  static Id corner(ir::Builder& builder, Id x) { return builder.slice(x, {1, 4}, {2, 2}); }

  host::Backend backend(const std::string& device = "cpu") const {
    return {find_backend(device).table, {&pack}};
  }

  std::vector<float> run(const ir::Graph& graph, const std::string& name = "cpu") const {
    host::Device device(backend(name), {});
    const host::Executable executable = device.compile(graph);
    const Type type = type_at(*graph, graph->outputs[0]);
    std::vector<float> result(type.count());
    const host::Buffer buffer = device.allocate(type.bytes());
    device.execute(executable, {}, {buffer.get()});
    device.download(result.data(), buffer, type.bytes());
    return result;
  }

  static constexpr std::array<const char*, 2> operators{"test:twice"};
  sx_pack pack = make_pack<Twice>("doubler", "cpu", operators.data());
};

TEST_F(Packs, ViewsAreOfferedAsStridesWhereTheyCanBe) {
  using ir::Builder;
  const std::vector<std::pair<std::function<Id(Builder&, Id)>, Shape>> cases{
      {corner, {12, 1}},
      {[](Builder& b, Id x) { return b.transpose(corner(b, x), {1, 0}); }, {1, 12}},
      {[](Builder& b, Id x) { return b.broadcast(b.slice(x, {2, 0}, {1, 12}), {3, 12}); }, {0, 1}},
      {[](Builder& b, Id x) { return b.reshape(b.slice(x, {0, 8}, {4, 1}), {2, 2}); }, {24, 12}},
      {[](Builder& b, Id x) { return b.reshape(b.slice(x, {0, 4}, {4, 3}), {2, 6}); }, {6, 1}},
      {[](Builder& b, Id x) { return b.slice(x, {0, 1}, {4, 3}); }, {3, 1}},  // not aligned
      {[](Builder& b, Id x) { return b.flip(corner(b, x), 1); }, {2, 1}}};
  for (const auto& [view, strides] : cases) {
    Shape offered;
    Twice::negotiate = [&](const sx_offer& offer, sx_terms&) {
      offered = strides_of(offer.operands[0]);
      return true;
    };
    EXPECT_EQ(run(twice(view)), run(twice(view), "interp"));
    EXPECT_EQ(offered, strides);
  }
  EXPECT_EQ(Twice::runs, cases.size());
}

TEST_F(Packs, APackChoosesLayoutsAndWorkspaceAndIsNamedInThePlan) {
  const ir::Graph graph = twice(corner);
  const host::Plan before = describe(backend(), {}, *graph, 0);
  Twice::negotiate = [](const sx_offer& offer, sx_terms& terms) {
    offer.operands[0] = offer.results[0] = dense_layout(offer.results[0].type, {1, 0});
    offer.operands[1].is_unread = 1;
    terms.summary = "by columns";
    terms.workspace_bytes = 1 << 20;
    return true;
  };
  EXPECT_THAT(run(graph), ElementsAre(32, 34, 56, 58));
  const host::Plan plan = describe(backend(), {}, *graph, 0);
  EXPECT_THAT(plan.kernels,
              testing::Contains(testing::Field(&host::Kernel::summary,
                                               "twice f32[2 2] f32[2 2], by doubler: by columns")));
  EXPECT_LT(before.working_bytes, 1 << 20);
  EXPECT_GT(plan.working_bytes, 1 << 20);
}

TEST_F(Packs, WhatAPackDeclinesFallsBackUnlessThePackIsRequired) {
  Twice::negotiate = [](const sx_offer&, sx_terms&) { return false; };
  const ir::Graph graph = twice(corner);
  EXPECT_THAT(run(graph), ElementsAre(32, 34, 56, 58));
  pack.is_required = 1;
  EXPECT_EQ(failure_of([&] { run(graph); }), "doubler has no kernel for twice f32[2 2] f32[2 2]");
}

TEST_F(Packs, AKernelForAnotherDeviceFallsBackUnlessThePackIsRequired) {
  pack.device = "abacus";
  const ir::Graph graph = twice(corner);
  EXPECT_THAT(run(graph), ElementsAre(32, 34, 56, 58));
  EXPECT_EQ(Twice::runs, 0);
  pack.is_required = 1;
  EXPECT_EQ(failure_of([&] { describe(backend(), {}, *graph, 0); }),
            "test:twice cannot run on cpu: its kernel, from doubler, is for abacus only");
}

TEST_F(Packs, MistakesOfAPackAreErrors) {
  const ir::Graph graph = twice(corner);
  Twice::factor = 0;
  EXPECT_EQ(failure_of([&] { run(graph); }), "out of luck");
  Twice::negotiate = [](const sx_offer& offer, sx_terms&) {
    return offer.results[0].strides[0] = 5;
  };
  EXPECT_THAT(failure_of([&] { run(graph); }), HasSubstr("strides [5 1], which leave gaps"));
  Twice::negotiate = [](const sx_offer&, sx_terms&) -> bool { throw std::runtime_error("no"); };
  EXPECT_EQ(failure_of([&] { run(graph); }),
            "the kernel pack doubler failed on twice f32[2 2] f32[2 2]: no");
}

TEST_F(Packs, AKernelIsTriedOnceAndAWrongOneIsReportedAndNotUsed) {
  const auto output_of = [&](const char* summary, float factor) {
    Twice::factor = factor;
    Twice::runs = 0;
    Twice::negotiate = [=](const sx_offer& offer, sx_terms& terms) {
      offer.operands[1].is_unread = 1;
      offer.results[0] = dense_layout(offer.results[0].type, {1, 0});
      terms.summary = summary;
      terms.tolerance = 1e-6;
      return true;
    };
    testing::internal::CaptureStderr();
    for (int i = 0; i < 2; ++i) EXPECT_THAT(run(twice(corner)), ElementsAre(32, 34, 56, 58));
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(output_of("right", 2), "");
  EXPECT_EQ(Twice::runs, 3);
  EXPECT_EQ(output_of("wrong", 2.5),
            "warning: not using twice f32[2 2] f32[2 2], by doubler: wrong\n  it differs from the "
            "definition by 0.25 of the largest element, and may by 1e-06\n");
  EXPECT_EQ(Twice::runs, 1);
  EXPECT_THAT(output_of("not a number", NAN), HasSubstr("by inf of"));
  EXPECT_THAT(output_of("failing", 0), HasSubstr("definition failed: out of luck"));
}

TEST_F(Quickstart, APackChangesWhoRunsProductsButNotTheLosses) {
  const std::string folder = SEXPGPU_BUILD_FOLDER "/tests/packs/plugins";
  const std::string named = " --plugin-path '" + folder + "/packs/cpu' --plugin loops";
  const std::string claimed = "matmul f32[64 32] f32[32 32], by loops: plain loops";
  EXPECT_THAT(sexpgpu("explain minimal.sx --kernels").out, Not(HasSubstr("by loops")));
  EXPECT_THAT(sexpgpu("explain minimal.sx --kernels" + named).out, HasSubstr(claimed));
  EXPECT_THAT(sexpgpu("explain minimal.sx --kernels --plugin-path '" + folder + "'").out,
              HasSubstr(claimed));

  ASSERT_EQ(sexpgpu("run minimal.sx --steps 3 --out own").status, 0);
  ASSERT_EQ(sexpgpu("run minimal.sx --steps 3 --out pack" + named).status, 0);
  EXPECT_THAT(
      metric("pack/metrics.jsonl", "train/loss"),
      testing::Pointwise(testing::DoubleNear(1e-5), metric("own/metrics.jsonl", "train/loss")));
}

TEST_F(Quickstart, ClaimedProductsAreRecomputedUnderAMemoryLimit) {
  const std::string flags =
      " minimal.sx --threads 1 --plugin-path '" SEXPGPU_BUILD_FOLDER "/tests/packs/plugins'";
  const std::string json = sexpgpu("explain --json" + flags).out;
  const std::string key = "\"total\": ";
  const int64_t total =
      std::stoll(json.substr(json.find(key, json.find("\"memory\"")) + key.size()));
  const std::string limit = " --memory-limit " + std::to_string(total - 40000);
  const auto calls = [&](const std::string& more) {
    const std::string text = sexpgpu("explain --kernels" + flags + more).out;
    int count = 0;
    for (size_t at = 0; (at = text.find("by loops", at + 1)) != std::string::npos;) ++count;
    return count;
  };
  EXPECT_GT(calls(limit), calls(""));
  ASSERT_EQ(sexpgpu("run --steps 3 --out free" + flags).status, 0);
  ASSERT_EQ(sexpgpu("run --steps 3 --out tight" + flags + limit).status, 0);
  EXPECT_EQ(metric("tight/metrics.jsonl", "train/loss"),
            metric("free/metrics.jsonl", "train/loss"));
}

}  // namespace
}  // namespace sx::test
