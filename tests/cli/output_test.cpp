// Closed pipes, full disks and read-only folders.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

class Output : public Quickstart {
 protected:
  // Runs a script in which `disk` is an empty file system of 400 KiB, and gives what it prints.
  static std::string with_small_disk(const std::string& script) {
    fs::create_directory("disk");
    write_file("script",
               "mount -t tmpfs -o size=400k none disk || exit\nPATH='" SEXPGPU_BUILD_FOLDER
               "/bin':$PATH\nunset SEXPGPU_DEVICE\n" +
                   script + "\ntrue");
    return std::system("unshare -rm sh script >said 2>&1") == 0 ? read_file("said") : "";
  }
};

TEST_F(Output, ThatCannotBeWrittenIsAnErrorFromEveryCommand) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  close(pipe_ends[0]);
  write_file("entries", "1\n2\n");
  const std::vector<std::pair<std::string, std::string>> failures{
      {" >/dev/full", "No space left on device"}, {" >&0 <entries", "Broken pipe"}};
  const int input = dup(STDIN_FILENO);
  dup2(pipe_ends[1], STDIN_FILENO);  // a shell can name only the first ten descriptors
  for (const auto& [redirection, reason] : failures) {
    for (const std::string command :
         {"--help", "--version", "check minimal.sx", "explain minimal.sx", "eval -e 1", "doc",
          "repl <entries", "run minimal.sx --steps 2 --out out"}) {
      const Ended ended = sexpgpu(redirection + ' ' + command);
      EXPECT_EQ(ended.status, 1) << command;
      EXPECT_THAT(ended.err, EndsWith("error: cannot write the output: " + reason + '\n'));
    }
  }
  dup2(input, STDIN_FILENO);
  close(input);
  close(pipe_ends[1]);
  EXPECT_TRUE(fs::exists("out/model.safetensors"));
}

TEST_F(Output, ThatIsClosedSpoilsNoFile) {
  EXPECT_EQ(sexpgpu("run minimal.sx --steps 2 --out out <&- >&- 2>&-").status, 0);
  EXPECT_THAT(read_file("out/metrics.jsonl"), testing::MatchesRegex("(\\{\"step[^\n]*\\}\n){2}"));
}

TEST_F(Output, ToAFullOrReadOnlyDiskIsRefusedBeforeTrainingAndNothingIsLost) {
  const std::string said = with_small_disk(R"sh(
    sexpgpu run minimal.sx --steps 2 --out disk/run >/dev/null 2>&1
    before=$(cat disk/run/* | cksum)
    try() {
      sexpgpu run minimal.sx --steps 4 --out disk/run
      sexpgpu run minimal.sx --out disk/new
      sexpgpu plot disk/run -o disk/plot.svg
      sexpgpu bundle minimal.sx --device cpu -o disk/bundle
      SEXPGPU_CACHE=disk/cache sexpgpu eval -e '(sum (iota [4]))'
    }
    cat /dev/zero >disk/filler 2>/dev/null
    try
    rm disk/filler
    mount -o remount,ro,bind disk
    try
    [ "$before" = "$(cat disk/run/* | cksum)" ] && echo "unchanged, with $(find disk -type f | wc -l) files"
    cp -r disk/run moved
    sexpgpu run minimal.sx --steps 4 --out moved)sh");
  if (said.empty()) GTEST_SKIP() << "it needs a mount namespace";
  for (
      const char* line :
      {"error: a checkpoint and the weights need 214.0K in disk/run, but its disk has 0 bytes free",
       "error: a checkpoint and the weights need 214.0K in disk/new, but its disk has 0 bytes free",
       "plot.svg.partial: No space left on device", "bin/sexpgpu: No space left on device\ni32[] 6",
       "error: cannot create the folder disk/new: Read-only file system",
       "staging: Read-only file system\ni32[] 6", "unchanged, with 4 files",
       "resuming moved after step 2", "done: 4 steps"}) {
    EXPECT_THAT(said, HasSubstr(line));
  }
}

}  // namespace
}  // namespace sx::test
