#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using namespace std::string_literals;

const std::string examples = SEXPGPU_SOURCE_FOLDER "/examples/";

class Examples : public InScratchFolder {};

// tests/sdk/installed builds and trains those in plugins/.
TEST_F(Examples, PassTheirCheck) {
  int count = 0;
  for (const std::string& name : names_in(examples)) {
    if (!name.ends_with(".sx")) continue;
    const Ended ended = sexpgpu("check " + examples + name);
    EXPECT_EQ(ended.status, 0) << ended.err;
    ++count;
  }
  EXPECT_GE(count, 11);
}

TEST_F(Examples, ATransformerFromPrimitivesLearnsToCount) {
  const Ended ended = sexpgpu("run " + examples + "from-scratch.sx --out run");
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_LT(metric("run/metrics.jsonl", "train/loss").back(), 0.2);
}

TEST_F(Examples, TheSweepDrawsEveryRate) {
  write_file("book.txt", std::string(100, 'a'));
  const std::string sweep = "PATH='" SEXPGPU_BUILD_FOLDER "/bin':$PATH '" + examples +
                            "sweep' --steps 1 --set text=\"$PWD/book.txt\" --set context=4"
                            " --set batch-size=2 >log 2>&1";
  ASSERT_EQ(std::system(sweep.c_str()), 0) << read_file("log");
  for (const char* rate : {"3e-4", "1e-3", "3e-3", "1e-2"}) {
    EXPECT_THAT(read_file("sweep.svg"), testing::HasSubstr(rate));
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
  const Ended ended = sexpgpu("run " + examples +
                              "fashion-mlp.sx --set epochs=6000 --out none --set folder=\"$PWD\"");
  EXPECT_THAT(ended.out, testing::HasSubstr("eval/accuracy 1.0000")) << ended.err;
}

}  // namespace
}  // namespace sx::test
