// `--device cuda` as users meet it, on the emulator.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

class Cuda : public Quickstart {
 protected:
  static std::vector<double> losses(const std::string& flags) {
    const Ended ended = sexpgpu("run minimal.sx --out none --metrics jsonl:m.jsonl " + flags);
    EXPECT_EQ(ended.status, 0) << ended.err;
    return metric("m.jsonl", "train/loss");
  }

  static std::string failure(const std::string& before, const std::string& device = "cuda") {
    const Ended ended = sexpgpu("run minimal.sx --out none --steps 3 --device " + device, before);
    EXPECT_EQ(ended.status, 1);
    return ended.err;
  }
};

TEST_F(Cuda, TheQuickstartAgreesWithInterp) {
  const std::vector<double> found = losses("--device cuda");
  ASSERT_EQ(found.size(), 20);
  EXPECT_THAT(found, Pointwise(DoubleNear(1e-4), losses("--device interp")));
}

// Within one rounding of a bf16 near the first loss.
TEST_F(Cuda, TheQuickstartAgreesWithInterpInBf16) {
  edit(":precision :f32", ":precision :bf16");
  const std::vector<double> found = losses("--device cuda");
  ASSERT_EQ(found.size(), 20);
  EXPECT_THAT(found, Pointwise(DoubleNear(1.0 / 128), losses("--device interp")));
}

TEST_F(Cuda, ABadIdIsNamedThoughTheHostRunsAhead) {
  use_records(40, 22, "32");
  EXPECT_THAT(failure(""),
              HasSubstr("step 3: ids.jsonl, line 22: id is outside the vocabulary of 32: 32"));
}

TEST_F(Cuda, AProfileTimesKernelsAndProducts) {
  const Ended ended = sexpgpu("run minimal.sx --out none --steps 2 --device cuda:0 --profile");
  EXPECT_THAT(ended.out + ended.err, testing::ContainsRegex(" [1-9][0-9]*\\.[0-9] .*% .*cuBLASLt"));
}

TEST_F(Cuda, ExplainShowsCodeWithNoGpu) {
  const Ended ended = sexpgpu("explain minimal.sx --device cuda --code", "EMULATED_GPUS=0");
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, HasSubstr("extern \"C\" __global__ void"));
  EXPECT_THAT(ended.out, HasSubstr("cuBLASLt, f32 = f32 a b^T + c + bias"));
}

TEST_F(Cuda, WhatTheMachineLacksIsNamedWithWhatToDo) {
  EXPECT_THAT(failure("EMULATED_DRIVER=12040"),
              HasSubstr("it supports CUDA 12.4, and sexpgpu needs 13.0. Install driver 580"));
  EXPECT_THAT(failure("EMULATED_GPUS=0"), HasSubstr("the driver finds 0 GPUs. Check nvidia-smi"));
  EXPECT_THAT(failure("", "cuda:1"), HasSubstr("there is no cuda:1: the driver finds 1 GPU."));
  EXPECT_THAT(failure("", "cuda:-1"), HasSubstr("unknown device `cuda:-1`"));
  EXPECT_THAT(failure("EMULATED_ARCHITECTURE=75"),
              HasSubstr("capability 7.5, and sexpgpu needs 8.0"));
  EXPECT_THAT(failure("EMULATED_MEMORY=1000000"), HasSubstr("--memory-limit"));
  EXPECT_THAT(failure("EMULATED_CONTEXT_ERROR=2"), HasSubstr("what else uses the GPU"));
}

TEST_F(Cuda, ALibraryThatCannotLoadIsNamed) {
  write_file("libcuda.so.1", "not a library");
  EXPECT_THAT(failure("SEXPGPU_CUDA_PATH=\"$PWD\""), HasSubstr("/libcuda.so.1: "));
}

}  // namespace
}  // namespace sx::test
