// The real NVRTC compiles GPT-2's kernels. That needs no GPU, and shows nothing about their speed.
#include "backends/cuda/runtime/nvrtc.hpp"

#include <gmock/gmock.h>

#include <future>
#include <set>

#include "backends/cuda/codegen/prelude.hpp"
#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"
#include "core/host/plugins.hpp"
#include "support/nvidia.hpp"

namespace sx::cuda {
namespace {

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      path_of(support::nvidia::Library::nvrtc);
    } catch (const support::nvidia::Missing& missing) {
      GTEST_SKIP() << missing.what();
    }
  }

  // Of initialisation and the step, with and without the packs that are installed.
  void add_kernels(const std::vector<std::string>& overrides) {
    host::Plugins plugins({});
    experiment::Experiment experiment(SEXPGPU_SOURCE_FOLDER "/tests/cuda/gpt2.sx", overrides,
                                      plugins);
    const host::Backend cuda = plugins.backend("cuda");
    const ir::Graph step = experiment.link_step().graph;
    add(host::describe(cuda, {}, *experiment.link_initialization(true), 0, true));
    add(host::describe(cuda, {}, *step, experiment.states().size(), true));
    add(host::describe({cuda.table}, {}, *step, experiment.states().size(), true));
  }

  void add(const host::Plan& plan) {
    for (const host::Kernel& kernel : plan.kernels) {
      if (!kernel.code.empty()) kernels.insert(kernel.code.substr(kernel.code.find("// A grid")));
    }
  }

  std::set<std::string> kernels;
};

// The number before each of the words' occurrences.
std::vector<int64_t> numbers_before(const std::string& log, const std::string& words) {
  std::vector<int64_t> numbers;
  for (size_t at = log.find(words); at != std::string::npos; at = log.find(words, at + 1))
    numbers.push_back(std::stoll(log.substr(log.rfind(' ', at - 1), 20)));
  return numbers;
}

// The compiler itself refuses too much shared memory or too many arguments, and keeps registers
// within what the launch's threads can have.
TEST_F(Nvrtc, CompilesGpt2WithoutSpillsAndWithinTheLimitsOfALaunch) {
  add_kernels({});
  ASSERT_GT(kernels.size(), 40);
  std::string code(prelude);
  for (const std::string& kernel : kernels) {
    code += kernel;
    const int64_t blocks = numbers_before(kernel, " by ").at(0);
    const int64_t copies = numbers_before(kernel, "\nextern").at(0);
    const int64_t threads = std::stoll(kernel.substr(kernel.find('(') + 1));
    EXPECT_TRUE(blocks >= 1 && blocks <= INT32_MAX && copies <= 65'535 && threads <= 1024)
        << kernel;
  }
  auto older = std::async(std::launch::async, compile, code, 80);
  for (const Compiled& compiled : {compile(code, 90), older.get()}) {
    EXPECT_TRUE(compiled.cubin.starts_with("\177ELF"));
    EXPECT_EQ(numbers_before(compiled.log, " registers").size(), kernels.size());
    const std::vector<int64_t> spills = numbers_before(compiled.log, " bytes spill");
    EXPECT_GE(spills.size(), 2 * kernels.size());
    EXPECT_THAT(spills, testing::Each(0)) << compiled.log;
  }
}

}  // namespace
}  // namespace sx::cuda
