#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using namespace std::string_literals;

const std::string examples = SEXPGPU_SOURCE_FOLDER "/examples/";

class Examples : public InScratchFolder {};

TEST_F(Examples, PassTheirCheck) {
  for (const char* name : {"char-lstm", "fashion-cnn", "fashion-mlp", "fashion-vit"}) {
    const Ended ended = sexpgpu("check " + examples + name + ".sx");
    EXPECT_EQ(ended.status, 0) << ended.err;
  }
}

TEST_F(Examples, AKernelOfOnesOwnLearnsToCount) {
  const Ended ended = sexpgpu("run " + examples + "own-kernel.sx --out run");
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_LT(metric("run/metrics.jsonl", "train/accuracy").front(), 0.2);
  EXPECT_EQ(metric("run/metrics.jsonl", "train/accuracy").back(), 1);
}

TEST_F(Examples, ReadUnpackedImagesFromAnotherFolder) {
  // A black image of class 0, and a white one of class 1.
  for (const std::string name : {"train", "t10k"}) {
    write_file(name + "-images.idx3-ubyte", "\0\0\x08\x03\0\0\0\x02\0\0\0\x1c\0\0\0\x1c"s +
                                                std::string(784, '\0') + std::string(784, '\xff'));
    write_file(name + "-labels.idx1-ubyte", "\0\0\x08\x01\0\0\0\x02\0\x01"s);
  }
  const Ended ended =
      sexpgpu("run " + examples + "fashion-mlp.sx --steps 100 --out none --set folder=\"$PWD\"");
  EXPECT_THAT(ended.out, testing::HasSubstr("eval/accuracy 1.0000")) << ended.err;
}

}  // namespace
}  // namespace sx::test
