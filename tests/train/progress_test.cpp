#include "core/train/progress.hpp"

#include <gmock/gmock.h>

#include "tests/support/scratch.hpp"

namespace sx::train {
namespace {

using namespace test;

class Showing : public InScratchFolder {
 protected:
  // Of 1000 steps that each take a second.
  static std::string first_steps(int64_t count, bool as_bar, bool colour) {
    std::FILE* stream = std::fopen("shown", "w");
    {
      Progress progress(stream, as_bar, colour);
      for (int64_t step = 1; step <= count; ++step)
        progress.step({step, 0, 2.5}, 1000, double(step));
    }
    std::fclose(stream);
    return read_file("shown");
  }
};

TEST_F(Showing, PlainLinesAreOccasional) {
  EXPECT_EQ(first_steps(15, false, false),
            "step 1/1000  loss 2.5000\nstep 11/1000  loss 2.5000  1.0 steps/s  16 min 29 s left\n");
}

TEST_F(Showing, TheBarIsErasedAtTheEndAndColouredOnlyIfAsked) {
  const std::string plain = first_steps(500, true, false);
  EXPECT_THAT(plain, testing::HasSubstr("████████░░░░░░░░ step 500/1000  loss 2.5000"));
  EXPECT_THAT(plain, testing::EndsWith("\r\033[K"));
  EXPECT_THAT(first_steps(500, true, true), testing::HasSubstr("\033[32m████████\033[0m"));
  EXPECT_EQ(duration_text(18420), "5 h 07 min");
}

}  // namespace
}  // namespace sx::train
