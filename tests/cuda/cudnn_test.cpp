// The cuDNN pack as users meet it, on the emulator.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

constexpr double bf16_rounding = 1.0 / 128;  // of a loss near 3

class CudnnPack : public Quickstart {
 protected:
  CudnnPack() {
    edit(":precision :f32", ":precision :bf16");
    edit("cross-entropy gpt)", "conv2d cross-entropy embedding gpt2)");
    edit("(gpt :vocab 32 :layers 2 :dim 32 :heads 2)", model);
  }

  static constexpr const char* model = "(gpt2 :vocab 32 :layers 1 :dim 32 :heads 2 :context 16)";

  // Three steps, of which the later ones replay a captured graph.
  static Ended run(const std::string& device, const std::string& before = "") {
    Ended ended = sexpgpu(
        "run minimal.sx --steps 3 --out none --metrics jsonl:" + device + " --device " + device,
        before);
    EXPECT_EQ(ended.status, 0) << ended.err;
    return ended;
  }

  static void expect_agreement(double tolerance) {
    run("interp");
    ASSERT_EQ(metric("cuda", "train/loss").size(), 3);
    EXPECT_THAT(metric("cuda", "train/loss"),
                Pointwise(DoubleNear(tolerance), metric("interp", "train/loss")));
  }

  static std::string kernels(const std::string& before = "") {
    return sexpgpu("explain minimal.sx --device cuda --kernels", before).out;
  }
};

TEST_F(CudnnPack, RunsAttentionOnAPackedProjectionByDefault) {
  const std::string types = " bf16[4 16 2 16] bf16[4 16 2 16], by cudnn: causal";
  EXPECT_THAT(kernels(), HasSubstr("attention" + types));
  EXPECT_THAT(kernels(), HasSubstr("attention-backward" + types));
  EXPECT_THAT(kernels("SEXPGPU_PACKS_OFF=other:cudnn"),
              testing::AllOf(HasSubstr("cuBLASLt"), Not(HasSubstr("cudnn"))));
  EXPECT_THAT(run("cuda").err, Not(HasSubstr("warning")));
  expect_agreement(bf16_rounding);
}

TEST_F(CudnnPack, AWrongOrRefusedPlanIsReportedAndTheDefinitionRuns) {
  EXPECT_THAT(run("cuda", "EMULATED_CUDNN=1").err,
              HasSubstr("by cudnn: causal\n  it differs from the definition"));
  expect_agreement(bf16_rounding);
  EXPECT_THAT(
      run("cuda", "EMULATED_CUDNN=2").err,
      HasSubstr("not using cuDNN for sexpgpu/nn:attention of bf16[4 16 2 16]\n  it has no"));
  expect_agreement(bf16_rounding);
}

TEST_F(CudnnPack, RunsConvolutionAndItsGradients) {
  edit(":precision :bf16", ":precision :f32");
  edit(model, "(convolving)");
  edit("(defvar model", R"(
    (deflayer convolving ()
      ((embed (embedding 32 (* 4 7 4)))
       (convolve (conv2d 4 2 [3 2] :stride [2 1] :padding 1 :dilation [1 3]))
       (mix (conv2d 2 4 1 :groups 2)))
      (lambda (ids)
        (let ((images (mix (convolve (reshape (embed ids) [-1 4 7 4])))))
          (slice (reshape images [4 16 -1]) 2 0 32))))
    (defvar model)");
  EXPECT_THAT(kernels(), HasSubstr("convolution-image-gradient f32[64 7 4 4] f32[1 3 2 4 2], by "
                                   "cudnn: stride [2 1], padding [1 1], dilation [1 3]"));
  EXPECT_THAT(kernels(), HasSubstr("convolution-kernel-gradient f32[64 4 3 2] f32[2 1 1 1 2], by"));
  EXPECT_THAT(run("cuda").err, Not(HasSubstr("warning")));
  expect_agreement(1e-5);
}

TEST_F(CudnnPack, ABundleForCudaCarriesThePackAndNeitherLlvmNorNvidiasLibraries) {
  ASSERT_EQ(sexpgpu("bundle minimal.sx --device cuda -o b").err, "");
  EXPECT_THAT(names_in("b/lib"), testing::Each(Not(testing::ContainsRegex("LLVM|^libcu|^libnv"))));
  EXPECT_EQ(names_in("b/lib/sexpgpu/packs/cuda"), Names{"cudnn.so"});
  run("cuda");
  ASSERT_EQ(std::system("env -u SEXPGPU_DEVICE b/run.sh --steps 3 --out there >.log 2>&1"), 0);
  EXPECT_EQ(metric("there/metrics.jsonl", "train/loss"), metric("cuda", "train/loss"));
}

TEST_F(CudnnPack, ABundleCanCarryNvidiasLibrariesButNeverTheDriver) {
  const Names carried{"libnvrtc.so.13", "libnvrtc-builtins.so.13.0", "libcublasLt.so.13",
                      "libcudnn.so.9",  "libcudnn_graph.so.9",       "libnccl.so.2"};
  const fs::path emulator = SEXPGPU_BUILD_FOLDER "/tests/cuda/libcuda-emulator.so";
  fs::create_directory("toolkit");
  for (const std::string& name : carried) fs::create_symlink(emulator, "toolkit/" + name);
  fs::create_symlink(emulator, "toolkit/libcuda.so.1");
  ASSERT_EQ(
      sexpgpu("bundle minimal.sx --device cuda --nvidia -o b", "SEXPGPU_CUDA_PATH=$PWD/toolkit")
          .err,
      "");
  EXPECT_THAT(names_in("b/lib"), testing::IsSupersetOf(carried));
  EXPECT_FALSE(fs::exists("b/lib/libcuda.so.1"));
}

}  // namespace
}  // namespace sx::test
