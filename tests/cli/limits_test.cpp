// The limits that docs/limits.md states, each passed under a cap on memory and time.
#include <dlfcn.h>

#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

class Limit : public Quickstart {
 protected:
  static void expect_refusal(const std::string& arguments, const std::string& pattern) {
    // AddressSanitizer reserves terabytes of addresses, and so has a cap of its own.
    const bool is_sanitized = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
    const std::string caps =
        is_sanitized ? "ulimit -t 120; ASAN_OPTIONS=\"$ASAN_OPTIONS:hard_rss_limit_mb=4000\""
                     : "ulimit -t 20; ulimit -v 1500000;";
    const Ended ended = sexpgpu(arguments + " --threads 1", caps);
    EXPECT_EQ(ended.status, 1) << pattern;
    EXPECT_THAT(ended.err, testing::ContainsRegex('^' + pattern));
    EXPECT_FALSE(fs::exists("runs"));
  }
};

TEST_F(Limit, OfTheLanguageIsAnErrorAtTheFormInProgress) {
  const auto repeating = [](const std::string& next, const std::string& first, int count) {
    return "(defun f (x n) (if (= n 0) x (f " + next + " (- n 1)))) (f " + first + " " +
           std::to_string(count) + ")";
  };
  const std::string work = "the program is still running after 20 million operations";
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {std::string(100'000, '('), "lists are nested more than 200 deep"},
      {repeating("[x]", "1", 300), "lists are nested more than 200 deep"},
      {repeating("x", "1", -1), "the recursion is too deep"},
      {"(defmacro m () '(m)) (m)", "the recursion is too deep"},
      {"(range 1000000000000)", work},
      {repeating("(f x (- n 1))", "1", 100), work},
      {repeating("(string x x)", "\"a\"", 100), work},
      {repeating("(append x x)", "[1]", 100), work},
      {"(fold (lambda (x i) (sin (sin (sin (sin x))))) (ones [2]) (range 300000))",
       "the graph has over 1000000 nodes"},
      {"(ones [1000000 1000000 1000000])", "a tensor of .* the limit is 2\\^40 elements"},
      {"(ones [1 1 1 1 1 1 1 1 1])", "a tensor has at most 8 axes"}};
  for (const auto& [text, message] : snapshots) {
    write_file("a.sx", text);
    expect_refusal("eval a.sx", "a.sx:1:[0-9]+: error: " + message);
  }
  fs::resize_file("a.sx", int64_t{1} << 32);
  expect_refusal("eval a.sx", "error: cannot read a.sx: a program has at most 16 MiB");
}

TEST_F(Limit, OfARecordNamesItsLine) {
  use_records(2);
  fs::resize_file("ids.jsonl", int64_t{1} << 32);
  expect_refusal("run minimal.sx",
                 "minimal.sx:5:21: error: ids.jsonl, line 3: .* is longer than 256 MiB");
}

TEST_F(Limit, OfTheMachinesMemoryIsMetBeforeAnyIsTaken) {
  edit(":batch-size 4", ":batch-size 2000000");
  edit(":vocab 32", ":vocab 30000");
  for (const std::string device : {"cpu", "interp"}) {
    expect_refusal("run minimal.sx --device " + device,
                   "minimal.sx:5:3: error: a step needs .* of it for activations");
  }
  edit(":batch-size 2000000", ":batch-size 4");
  edit(":layers 2 :dim 32 :heads 2", ":layers 8 :dim 262144 :heads 4096");
  for (const std::string device : {"cpu", "interp"}) {
    expect_refusal("run minimal.sx --device " + device,
                   "minimal.sx:14:9: error: the parameters, the optimizer's states and a batch");
  }
}

}  // namespace
}  // namespace sx::test
