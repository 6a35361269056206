// The real cuDNN plans our graphs for a GPU that it knows only by its properties. That shows that
// it has kernels for them, not that their numbers are right.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <sexpgpu/pack.hpp>

#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"
#include "core/host/plugins.hpp"
#include "plugins/cudnn/plan.hpp"
#include "plugins/cudnn/work.hpp"
#include "tests/support/scratch.hpp"

namespace sx::cudnn {
namespace {

// Notes what the pack makes of each node in a step.
struct Recorder {
  static inline std::vector<Work> works;

  static std::unique_ptr<Recorder> claim(const sx_offer& offer, sx_terms& /*terms*/) {
    const std::optional<Work> work = work_for(offer);
    if (!work) return nullptr;
    works.push_back(*work);
    return std::make_unique<Recorder>();
  }

  static void run(const sx_call& /*call*/) {}
};

std::vector<Work> works_of(const std::vector<std::string>& overrides) {
  const sx_pack pack = make_pack<Recorder>("recorder", "cpu", operators.data());
  host::Plugins plugins({});
  experiment::Experiment experiment(SEXPGPU_SOURCE_FOLDER "/tests/cudnn/model.sx", overrides,
                                    plugins);
  Recorder::works.clear();
  host::describe({plugins.backend("cpu").table, {&pack}}, {}, *experiment.link_step().graph,
                 experiment.states().size());
  return Recorder::works;
}

// One layer of attention, with these arguments after q, k and v.
std::vector<Work> works_with(const std::string& arguments, int64_t features = 16,
                             const std::string& precision = ":bf16") {
  return works_of({"time=24", "batch=1", "precision=" + precision,
                   fmt::format("model=(attending {} (lambda (q k v) (attention q k v {})))",
                               features, arguments)});
}

std::string summary_with(const std::string& arguments) {
  const std::vector<Work> works = works_with(arguments);
  return works.empty() ? "declined" : works[0].summary;
}

// An H100, or the like with another compute capability.
Descriptor gpu_of(const std::string& capability) {
  std::string json = test::read_file(SEXPGPU_SOURCE_FOLDER "/tests/cudnn/h100.json");
  const std::string key = "\"deviceVer\":";
  json.replace(json.find(key) + key.size(), capability.size(), capability);
  return Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
      .set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
           std::vector(json.begin(), json.end()))
      .finalize();
}

class Cudnn : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(dlopen(SEXPGPU_BUILD_FOLDER "/tests/cudnn/libcuda.so.1", RTLD_NOW), nullptr);
    try {
      path_of(support::nvidia::Library::cudnn);
    } catch (const support::nvidia::Missing& missing) {
      GTEST_SKIP() << missing.what();
    }
  }
};

TEST_F(Cudnn, AcceptsTheAttentionOfGpt2OnSm80AndSm90) {
  const std::vector<Work> works = works_of({});
  ASSERT_EQ(works.size(), 24);
  for (const Work& work : works) {
    EXPECT_EQ(work.summary, "causal");
    EXPECT_EQ(work.graph.tensors()[0].strides, (Shape{1024 * 2304, 64, 2304, 1})) << "q is copied";
    EXPECT_TRUE(work.graph == works.front().graph || work.graph == works.back().graph);
  }
  for (const char* capability : {"800", "900"}) {
    for (const Work& work : {works.front(), works.back()}) {
      EXPECT_NEAR(Plan(work.graph, gpu_of(capability)).workspace_bytes(),
                  work.graph.workspace_bytes() + work.likely_workspace_bytes, 1024);
    }
  }
}

TEST_F(Cudnn, AcceptsUnmaskedAttentionOfAnOddSize) {
  const std::vector<Work> works = works_with("", 24);
  ASSERT_EQ(works.size(), 2);
  for (const Work& work : works) EXPECT_NO_THROW(Plan(work.graph, gpu_of("900")));
}

TEST_F(Cudnn, AcceptsConvolutionsAndTheirGradients) {
  for (const std::string precision : {":bf16", ":f32"}) {
    for (const std::string layer : {"16 (conv2d 16 32 3 :padding 1)", "1 (conv2d 1 32 3)",
                                    "6 (conv2d 6 32 3 :stride [2 1] :dilation [1 2] :groups 2)"}) {
      SCOPED_TRACE(precision + " " + layer);
      const std::vector<Work> works = works_of(
          {"time=24", "batch=2", "precision=" + precision, "model=(convolving " + layer + ")"});
      ASSERT_EQ(works.size(), 3);
      for (const Work& work : works) EXPECT_NO_THROW(Plan(work.graph, gpu_of("900")));
    }
  }
}

TEST_F(Cudnn, RefusesAGraphThatItHasNoKernelFor) {
  Graph graph = works_with("").at(0).graph;
  graph.set_dtype(0, CUDNN_DATA_FLOAT);
  EXPECT_THROW(Plan(graph, gpu_of("900")), Refusal);
}

TEST_F(Cudnn, TakesTheCausalMaskHoweverItIsSpeltAndNoOther) {
  const std::string query = "(iota [24 1])";
  const std::string key = "(iota [1 24])";
  const auto masked = [&](const std::string& form) {
    return summary_with(":mask " + fmt::format(fmt::runtime(form), query, key));
  };
  EXPECT_EQ(summary_with(""), "unmasked");
  EXPECT_EQ(summary_with(":causal true"), "causal");
  for (const char* form : {"(>= {0} {1})", "(< {1} (+ {0} 1))", "(logical-not (> {1} {0}))",
                           "(<= (- (arange 24) (expand-dims (arange 24) 1)) 0)"}) {
    EXPECT_EQ(masked(form), "causal") << form;
  }
  for (const char* form :
       {"(> {0} {1})", "(<= {0} {1})", "(>= (+ {0} 1) {1})", "(>= {0} (* {1} 2))", "(= {0} {1})",
        "(>= (cast (+ {0} 240) :u8) (cast (+ {1} 240) :u8))", "(>= (+ {0} (iota [2 1 1])) {1})",
        "(logical-and (>= {0} {1}) (< {0} (+ {1} 8)))", "(< {1} 8)", "false"}) {
    EXPECT_EQ(masked(form), "declined") << form;
  }
}

TEST_F(Cudnn, LeavesF32DropoutAndOtherHeadSizesToTheDefinition) {
  EXPECT_EQ(summary_with(":causal true :dropout 0.1"), "declined");
  EXPECT_TRUE(works_with("", 16, ":f32").empty());
  EXPECT_TRUE(works_with("", 12).empty());
  EXPECT_TRUE(works_with("", 136).empty());
}

}  // namespace
}  // namespace sx::cudnn
