// How a step is computed must not change what it computes.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

constexpr const char* standard_model = "(gpt :vocab 32 :layers 2 :dim 32 :heads 2)";

class Invariance : public Quickstart {
 protected:
  Invariance() {
    edit(R"((require "sexpgpu/nn" cross-entropy gpt))", R"((require "sexpgpu/nn"))");
    edit("(sgd :lr 0.5)", "(sgd :lr 0.05)");
  }

  static std::vector<double> losses(const std::string& flags) {
    const Ended ended = sexpgpu("run minimal.sx --steps 3 --out none --metrics jsonl:m " + flags);
    EXPECT_EQ(ended.status, 0) << ended.err;
    return metric("m", "train/loss");
  }

  static int64_t memory(const std::string& kind, const std::string& flags = "") {
    const std::string report = sexpgpu("explain minimal.sx --json " + flags).out;
    const std::string key = '"' + kind + "\":";
    return std::stoll(report.substr(report.find(key, report.find("\"memory\"")) + key.size()));
  }
};

TEST_F(Invariance, ThreadsAndAThirdOfTheMemoryChangeNoBit) {
  edit(standard_model, "(gpt2 :vocab 32 :layers 12 :dim 32 :heads 2 :context 16 :dropout 0.1)");
  edit(":batch-size 4", ":batch-size 100");
  const std::vector<double> expected = losses("--threads 1");
  EXPECT_EQ(losses("--threads 2"), expected);
  EXPECT_EQ(losses("--threads 3"), expected);
  const int64_t limit = memory("total") - memory("activations") * 2 / 3;
  EXPECT_EQ(losses("--memory-limit " + std::to_string(limit)), expected);
}

// Without clipping, nothing but the gradient's check holds an update back.
TEST_F(Invariance, StatesAreUpdatedInPlaceWithOrWithoutClipping) {
  edit(standard_model, "(gpt :vocab 32 :layers 2 :dim 256 :heads 2)");
  edit("optim\" sgd", "optim\" adamw");
  edit("(sgd :lr 0.05)", "(adamw)");
  edit("(defrun :steps 20 :microbatches 2",
       "(defvar limit nil) (defrun :steps 20 :clip-norm limit");
  for (const char* flags : {"", "--set limit=1"})
    EXPECT_LT(memory("activations", flags), memory("parameters") * 3 / 2) << flags;
}

TEST_F(Invariance, SmallMicrobatchesSideBySideChangeNoBit) {
  edit(standard_model, "(gpt2 :vocab 32 :layers 2 :dim 32 :heads 2 :context 16 :dropout 0.1)");
  edit(":microbatches 2", ":microbatches 11");
  const std::vector<double> expected = losses("--threads 1");
  EXPECT_EQ(losses("--threads 2"), expected);
  EXPECT_EQ(losses("--threads 5"), expected);
  EXPECT_THAT(losses("--device interp"), Pointwise(DoubleNear(1e-5), expected));
}

TEST_F(Invariance, MicrobatchesSideBySideTakeNoMemoryForIdleThreadsAndObeyALimit) {
  edit(standard_model, "(gpt :vocab 32 :layers 8 :dim 32 :heads 2)");
  edit(":batch-size 4", ":batch-size 32");
  const int64_t activations = memory("activations", "--threads 2");
  EXPECT_LT(memory("activations", "--threads 32"), 2 * activations);

  const std::string refusal = sexpgpu("explain minimal.sx --threads 2 --memory-limit 1K").err;
  const std::string lead = "at least ";
  const int64_t least = std::stoll(refusal.substr(refusal.find(lead) + lead.size()));
  EXPECT_LT(least, memory("total", "--threads 2") - activations / 3);
  EXPECT_EQ(losses("--threads 2 --memory-limit " + std::to_string(least)), losses("--threads 3"));
}

TEST_F(Invariance, CompiledConvolutionsAgreeWithTheInterpreter) {
  edit(standard_model, R"(
    (sequential (embedding 32 96) (lambda (x) (reshape x [4 32 8 6]))
                (conv2d 32 32 3 :padding 1) gelu (max-pool2d 3 :stride [1 2] :padding 1)
                (conv2d 32 6 [3 2] :stride [2 1] :padding 2 :dilation 2 :groups 2) (avg-pool2d 2)
                flatten (linear 24 512) (lambda (x) (reshape x [4 16 32]))))");
  edit("(sgd :lr 0.05)", "(sgd :lr 2)");
  EXPECT_THAT(losses("--device cpu"), Pointwise(DoubleNear(1e-5), losses("--device interp")));
}

TEST_F(Invariance, LongSumsLoseNoTerm) {
  const auto value = [](const std::string& form) {
    return sexpgpu("eval --device cpu -e '" + form + "'").out;
  };
  EXPECT_EQ(value("(slice (cumsum (full [3000000] 0.1) 0) 0 -1)"), "f32[1] [300000]\n");
  EXPECT_EQ(value(R"((require "sexpgpu/nn") (cross-entropy (tensor [[1e8 1e8]]) (tensor [0])))"),
            value("(log (tensor 2.0))"));
  // A prime depth has no equal parts.
  EXPECT_EQ(value("(let ((x (cast (mod (iota [2 6151]) 3) :f32))) (matmul x (transpose x)))"),
            "f32[2 2] [[10250 4100] [4100 10251]]\n");
}

TEST_F(Invariance, Bf16StaysNearF32) {
  const std::vector<double> wide = losses("");
  edit(":precision :f32", ":precision :bf16");
  const std::vector<double> narrow = losses("");
  EXPECT_NE(narrow, wide);
  EXPECT_THAT(narrow, Pointwise(DoubleNear(5e-3), wide));
  EXPECT_THAT(losses("--device interp"), Pointwise(DoubleNear(5e-3), wide));
}

}  // namespace
}  // namespace sx::test
