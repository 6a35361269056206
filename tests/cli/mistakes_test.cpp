#include <cmath>

#include "support/resources.hpp"
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Mistake : public Quickstart {
 protected:
  // The first line of the message. The command must change nothing.
  static std::string complaint(int status, const std::string& arguments,
                               const std::string& before = "") {
    const Names names = names_in(".");
    const std::string experiment = read_file("minimal.sx");
    const Ended ended = sexpgpu(arguments, "SEXPGPU_DEVICE=interp " + before);
    EXPECT_EQ(ended.status, status) << arguments;
    EXPECT_EQ(ended.out, "");
    EXPECT_EQ(names_in("."), names) << arguments;
    EXPECT_EQ(read_file("minimal.sx"), experiment);
    return ended.err.substr(0, ended.err.find('\n'));
  }
};

TEST_F(Mistake, InUsage) {
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {"", "name a command, such as `run`"},
      {"chek minimal.sx", "there is no command `chek`; did you mean `check`?"},
      {"run", "FILE is required"},
      {"run minimal.sx other.sx", "unexpected argument `other.sx`"},
      {"run minimal.sx --step=3", "run has no option `--step`; did you mean `--steps`?"},
      {"run minimal.sx --steps 0", "--steps takes a whole number from 1, not `0`"},
      {"run minimal.sx --steps 2.5", "--steps takes a whole number from 1, not `2.5`"},
      {"run minimal.sx --threads 5000",
       "--threads takes a whole number from 1 to 4096, not `5000`"},
      {"run minimal.sx --out ''", "--out: the value is empty"},
      {"run minimal.sx --metrics m.jsonl",
       "--metrics takes a format and a place, such as jsonl:metrics.jsonl, not `m.jsonl`"},
      {"run minimal.sx --out o --metrics jsonl:o/run.json",
       "--metrics: the run itself writes o/run.json"},
      {"run minimal.sx --out o --metrics csv:o/metrics.jsonl",
       "--metrics: the run itself writes o/metrics.jsonl"},
      {"run minimal.sx --metrics jsonl:m --metrics csv:./m",
       "--metrics: jsonl and csv cannot both write m"},
      {"run minimal.sx --extend", "--extend needs --steps, to say how far"},
      {"run minimal.sx --memory-limit 8X",
       "--memory-limit takes bytes, or a size such as 512M or 1.5G, not `8X`"},
      {"explain minimal.sx --json --code", "--code excludes --json"}};
  for (const auto& [arguments, message] : snapshots) {
    EXPECT_EQ(complaint(2, arguments), "error: " + message);
  }
}

TEST_F(Mistake, InWhatAFlagNames) {
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {"--device intrep", "there is no device `intrep`; did you mean `interp`?"},
      {"--metrics json:m", "there is no sink `json`; did you mean `jsonl`?"},
      {"--metrics jsonl:minimal.sx/m", "cannot create the folder minimal.sx: Not a directory"},
      {"--metrics jsonl:data", "cannot open data: Is a directory"},
      {"--metrics jsonl:minimal.sx", "minimal.sx exists and is not a metrics file; name another"},
      {"--metrics csv:minimal.sx", "minimal.sx exists and is not a metrics file; name another"},
      {"--metrics tensorboard:minimal.sx", "cannot create the folder minimal.sx: Not a directory"},
      {"--weights absent", "cannot open absent: No such file or directory"},
      {"--weights minimal.sx", "minimal.sx: not a safetensors file"},
      {"--out data", "data holds files that are not a run's; give --out a new or empty folder"},
      {"--out minimal.sx", "cannot create the folder minimal.sx: Not a directory"}};
  for (const auto& [flags, message] : snapshots) {
    EXPECT_EQ(complaint(1, "run minimal.sx " + flags), "error: " + message);
  }
  EXPECT_THAT(complaint(1, "run minimal.sx", "SEXPGPU_DEVICE=abacus"),
              StartsWith("error: there is no device `abacus`"));
  EXPECT_EQ(complaint(1, "check minimal.sx >/dev/full"),
            "error: cannot write the output: No space left on device");
}

TEST_F(Mistake, OfNamingAnotherRunsRecordLeavesItAlone) {
  sexpgpu("run minimal.sx --device interp --steps 1 --out first");
  const std::string record = read_file("first/metrics.jsonl");
  fs::create_symlink("first/metrics.jsonl", "link");
  for (const std::string file : {"first/metrics.jsonl", "link"}) {
    for (const std::string command : {"run minimal.sx", "run minimal.sx --out none"}) {
      EXPECT_EQ(complaint(2, command + (" --metrics jsonl:" + file)),
                "error: --metrics: " + file + " belongs to another run; name another file");
    }
  }
  EXPECT_EQ(read_file("first/metrics.jsonl"), record);
}

TEST_F(Mistake, OfAnAbsurdSizeIsShownAtTheFormThatGaveIt) {
  edit(":microbatches 2", ":microbatches 100000000000");
  EXPECT_THAT(complaint(1, "check minimal.sx"), StartsWith("minimal.sx:20:1: error: a tensor of"));
  edit(":batch-size 4", ":batch-size 100000000000");
  EXPECT_THAT(complaint(1, "check minimal.sx"), StartsWith("minimal.sx:5:3: error: a tensor of"));
  edit(":batch-size 100000000000", ":batch-size 4");
  edit(":microbatches 100000000000", "");
  edit("(defun prepare", R"((defvar eval-loader
  (loader :sources [(files "a.jsonl")] :fields [(field :tokens :dtype :i32 :shape [17])]
          :batch-size 100000000000))
(defun prepare)");
  EXPECT_THAT(complaint(1, "check minimal.sx"), StartsWith("minimal.sx:11:3: error: a tensor of"));
}

TEST_F(Mistake, OfAStringForAnotherValueShowsItsQuotes) {
  for (const std::string form :
       {R"((cosine :peak "5"))", R"((linear "5" 2))", R"((conv2d 1 1 "5"))", R"((group "5"))",
        R"((grad "5"))", R"((part "5" :weight))", R"((concat "5"))", R"((tabulate "5" identity))",
        R"((field "5" :x))"}) {
    write_file("e.sx", R"((require "sexpgpu/nn") (require "sexpgpu/optim"))" + form);
    EXPECT_THAT(complaint(1, "eval e.sx"), testing::ContainsRegex(R"(not [a-z ]*"5")")) << form;
  }
  edit(":lr 0.5", R"(:lr "0.5")");
  EXPECT_THAT(complaint(1, "check minimal.sx"), testing::EndsWith(R"(at least 0, not "0.5")"));
}

TEST_F(Mistake, InTheDataIsShownAtItsField) {
  use_records(8, 3, "1.5");
  EXPECT_EQ(complaint(1, "run minimal.sx"),
            R"(minimal.sx:6:20: error: ids.jsonl, line 3, field :tokens from "input_ids": )"
            "1.5 does not fit :i32");
  fs::remove("ids.jsonl");
  EXPECT_EQ(complaint(1, "run minimal.sx"), "minimal.sx:5:21: error: no file matches ids.jsonl");
}

TEST_F(Mistake, OfALongRecordIsMendedInTheLoaderAndTheRunGoesOn) {
  use_records(24, 15, "0,0");
  EXPECT_THAT(sexpgpu("run minimal.sx --out out").err, HasSubstr("add `:truncate true`"));
  edit(":batch-size 4", ":batch-size 2");
  EXPECT_THAT(sexpgpu("run minimal.sx --out out").err, testing::Not(HasSubstr("--changed-data")));
  edit(":batch-size 2", ":batch-size 4");
  edit(":shape [17]", ":shape [17] :truncate true");
  EXPECT_THAT(sexpgpu("run minimal.sx --out out").err, HasSubstr("add --changed-data"));
  EXPECT_THAT(sexpgpu("run minimal.sx --out out --changed-data --steps 3").err,
              testing::StartsWith("resuming out after step 1\n"));
  EXPECT_EQ(sexpgpu("run minimal.sx --out out --steps 4").status, 0);
}

TEST_F(Mistake, OfNanInAnArrayIsTracedToItsRecord) {
  write_file("x.safetensors",
             safetensors_file(R"({"x":{"dtype":"F32","shape":[6,1],"data_offsets":[0,24]}})",
                              bytes_of<float>({1, 2, 3, 4, 5, NAN})));
  write_file("e.sx", R"((require "sexpgpu/nn" linear) (require "sexpgpu/optim" sgd)
    (defvar eval-loader (loader :sources [(files ["x.safetensors"])] :batch-size 2
                                :fields [(field :x :dtype :f32 :shape [1])]))
    (defvar train-loader eval-loader)
    (defun prepare (batch) (list :inputs (field batch :x) :targets nil))
    (defvar model (linear 1 1))
    (defun objective (y _) (mean y))
    (defvar optimizer (sgd))
    (defrun :steps 3 :eval-every 1))");
  const std::string record = " data, x.safetensors, record 6, field :x holds nan\n";
  EXPECT_THAT(sexpgpu("run e.sx --out none").err,
              testing::AllOf(HasSubstr("warning: in the evaluation's" + record),
                             HasSubstr("in this step's" + record)));
}

TEST_F(Mistake, OfTooFewRecordsKeepsTheStepsDone) {
  use_records(11);
  edit(":infinite true", "");
  const Ended ended = sexpgpu("run minimal.sx --device interp --out out");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(
      ended.err,
      HasSubstr("saved step 1 in out\nminimal.sx:5:3: error: step 2 needs 8 records, but the "
                "loader has only 3 of its 11 left; add `:infinite true` to repeat them, or "
                "take fewer steps\n"));
  EXPECT_EQ(names_in("out"), (Names{"checkpoint-00000001.safetensors", "metrics.jsonl",
                                    "model.safetensors", "run.json"}));

  // A device that is a step ahead meets the end while step 1 is under way.
  EXPECT_THAT(sexpgpu("run minimal.sx --out ahead " + std::string(queued)).err,
              HasSubstr("saved step 1 in ahead\n"));
  EXPECT_THAT(sexpgpu("run minimal.sx --out ahead").err, HasSubstr("has only 3 of its 11 left"));

  edit(":batch-size 4", ":batch-size 4 :infinite true");  // as the message says
  EXPECT_THAT(sexpgpu("run minimal.sx --device interp --out out --steps 3").err,
              testing::StartsWith("resuming out after step 1\n"));

  write_file("ids.jsonl", "");
  EXPECT_THAT(complaint(1, "run minimal.sx"), HasSubstr("this source is empty"));
}

TEST_F(Quickstart, AnswersHelpAndVersion) {
  EXPECT_EQ(sexpgpu("--version").out, "sexpgpu " SEXPGPU_VERSION "\n");
  const Ended help = sexpgpu("run --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--metrics SINK"));
}

TEST_F(InScratchFolder, TheTightestQuotaCounts) {
  write_file("v2/cpu.max", "max 100000\n");
  EXPECT_EQ(support::cpu_quota("v2", "/"), std::nullopt);
  write_file("v2/jobs/cpu.max", "250000 100000\n");
  write_file("v2/jobs/mine/cpu.max", "800000 100000\n");
  EXPECT_EQ(support::cpu_quota("v2", "/jobs/mine"), 3);

  write_file("v1/cpu.cfs_quota_us", "50000\n");
  write_file("v1/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(support::cpu_quota("v1", "/outside/the/container"), 1);

  write_file("v2/jobs/memory.max", "4096\n");
  write_file("v2/jobs/mine/memory.max", "max\n");
  EXPECT_EQ(support::memory_quota("v2", "/jobs/mine"), 4096);
}

}  // namespace
}  // namespace sx::test
