#include <sys/stat.h>

#include <csignal>
#include <cstring>
#include <random>
#include <regex>

#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Everything that a checkpoint must carry: moments, a layer's buffers, a schedule, dropout and a
// shuffle that runs over several epochs.
constexpr const char* experiment = R"(
(require "sexpgpu/nn" batch-norm cross-entropy gpt sequential)
(require "sexpgpu/optim" adamw cosine)
(defvar seed 1)
(defvar peak 0.01)
(defvar every 4)
(defvar ignored -100)
(defun reader (&key shuffle)
  (loader :sources [(files ["ids.jsonl"])] :fields [(field :ids :dtype :i32 :shape [5])]
          :batch-size 4 :infinite true :shuffle shuffle))
(defvar train-loader (reader :shuffle true))
(defvar eval-loader (reader :shuffle false))
(defun prepare (batch)
  (list :inputs (slice (field batch :ids) 1 0 4) :targets (slice (field batch :ids) 1 1 5)))
(defvar model (sequential (gpt :vocab 8 :layers 1 :dim 8 :heads 1 :dropout 0.1) (batch-norm 4)))
(defun objective (prediction targets) (cross-entropy prediction targets :ignore ignored))
(defvar optimizer (adamw :lr (cosine :peak peak :floor 0.001 :warmup 5)))
(defrun :steps 1000000 :microbatches 2 :seed seed :clip-norm 1.0 :eval-every 6
        :checkpoint-every every)
)";

// Each event but for its time, and the checksums that cover that.
std::string timeless_events(const fs::path& folder) {
  EXPECT_EQ(names_in(folder).size(), 1);
  const std::string bytes = read_file(fs::directory_iterator(folder)->path());
  std::string events;
  for (size_t at = 0, length = 0; at < bytes.size(); at += 16 + length) {
    std::memcpy(&length, &bytes[at], 8);
    events += bytes.substr(at + 21, length - 9);
  }
  return events;
}

class Resuming : public InScratchFolder {
 protected:
  Resuming() {
    write_file("e.sx", experiment);
    std::mt19937 random(1);
    std::string text;
    for (int i = 0; i < 20; ++i) {
      text += R"({"ids": [0)";
      for (int j = 0; j < 4; ++j) text += "," + std::to_string(random() % 8);
      text += "]}\n";
    }
    write_file("ids.jsonl", text);
  }

  static std::string command(const std::string& flags) { return "run e.sx --threads 1 " + flags; }
  static Ended run(const std::string& flags, const std::string& before = "") {
    return sexpgpu(command(flags), before);
  }

  static std::string into(const std::string& out) {
    return " --out " + out + " --metrics jsonl:" + out + "/m.jsonl --metrics csv:" + out +
           "/m.csv --metrics tensorboard:" + out + "/events ";
  }

  static int64_t steps_logged(const fs::path& out) {
    const std::vector<double> steps = metric(out / "metrics.jsonl", "step");
    return steps.empty() ? 0 : int64_t(std::ranges::max(steps));
  }

  // Finishes the run in "out" a few steps on, and compares all that it left with an unbroken one's.
  static void expect_as_if_unbroken(const std::string& flags = "") {
    const std::string steps = " --steps " + std::to_string(steps_logged("out") + 7);
    const Ended resumed = run(into("out") + flags + steps);
    const Ended unbroken = run(into("whole") + "--set every=1000000" + steps);
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(resumed.err, HasSubstr("resuming out after step "));
    EXPECT_EQ(resumed.out, unbroken.out);
    EXPECT_TRUE(read_file("out/model.safetensors") == read_file("whole/model.safetensors"));

    const Names whole = names_in("whole");
    Names left = names_in("out");
    EXPECT_TRUE(states_in("out/" + *whole.begin()) == states_in("whole/" + *whole.begin()));
    EXPECT_THAT(*left.begin(), StartsWith("checkpoint-"));
    left.erase(left.begin());
    EXPECT_EQ(left, whole);

    for (const char* name :
         {"step", "train/loss", "train/lr", "train/grad-norm", "counter/records", "eval/loss"}) {
      EXPECT_EQ(metric("out/metrics.jsonl", name), metric("whole/metrics.jsonl", name)) << name;
    }
    EXPECT_EQ(read_file("out/m.jsonl"), read_file("out/metrics.jsonl"));
    const auto timeless_rows = [](const fs::path& path) {
      return std::regex_replace(read_file(path), std::regex(",[^,]*(,[0-9]+,?\n)"), "$1");
    };
    EXPECT_EQ(timeless_rows("out/m.csv"), timeless_rows("whole/m.csv"));
    const std::regex clock("time/elapsed-s\x15[\\s\\S]{4}");
    EXPECT_TRUE(std::regex_replace(timeless_events("out/events"), clock, "") ==
                std::regex_replace(timeless_events("whole/events"), clock, ""));
  }

  static Ended interrupt(const std::string& flags, int signal = SIGTERM) {
    const Process process(command(flags));
    process.wait_to_say("  loss ");
    process.signal(signal);
    return process.wait();
  }
};

TEST_F(Resuming, AShortRunGoesOnAndDropsItsClosingEvaluation) {
  for (const char* steps : {"5", "6", "9"})
    ASSERT_EQ(run(into("out") + "--steps " + steps).status, 0);
  EXPECT_THAT(run("--out out --steps 2").err,
              StartsWith("error: out is already at step 9, past step 2\n"));
  expect_as_if_unbroken();
}

TEST_F(Resuming, AfterKillsAtSeededMoments) {
  run(into("out") + "--steps 1");
  std::mt19937 random(2);
  for (int kill = 0; kill < 16; ++kill) {
    const Process process(command(into("out") + (kill % 2 == 0 ? "" : queued)));
    process.wait_to_say(kill % 4 == 0 ? "resuming" : "/1000000");
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 15000));
    process.signal(SIGKILL);
    const Ended ended = process.wait();
    ASSERT_EQ(ended.status, -SIGKILL) << ended.err;
    EXPECT_THAT(ended.err, Not(HasSubstr("warning")));
  }
  // A kill can also cut a line short, and leave files half written.
  write_file("out/metrics.jsonl", read_file("out/metrics.jsonl") + R"({"step": 1)");
  write_file("out/checkpoint-00000002.safetensors.partial", "half");
  expect_as_if_unbroken();
}

TEST_F(Resuming, AfterEachSignal) {
  std::signal(SIGHUP, SIG_DFL);  // in case the tests run under nohup
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGHUP}) {
    const Ended ended =
        interrupt(into("out") + "--set every=1000000 " + (signal == SIGINT ? queued : ""), signal);
    const std::string step = std::to_string(steps_logged("out"));
    EXPECT_EQ(ended.status, 128 + signal);
    EXPECT_EQ(ended.out, "");
    EXPECT_THAT(ended.err, EndsWith(" after step " + step + "\n"));
    EXPECT_TRUE(
        fs::exists("out/checkpoint-" + std::string(8 - step.size(), '0') + step + ".safetensors"));
  }
  expect_as_if_unbroken();
}

TEST_F(Resuming, IsNotNeededAfterAHangUpUnderNohup) {
  const Process process(command("--out none --steps 2000"), "trap '' HUP;");
  process.wait_to_say("  loss ");
  process.signal(SIGHUP);
  EXPECT_THAT(process.wait().out, StartsWith("done: 2000 steps"));
}

TEST_F(Resuming, AfterACheckpointOrTheLogHitsAFileSizeLimit) {
  run(into("out") + "--steps 5");
  const auto blocks = int64_t(fs::file_size("out/checkpoint-00000005.safetensors") / 512);
  Ended ended = run(into("out"), "ulimit -f " + std::to_string(blocks - 1) + ";");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(
      ended.err,
      EndsWith(
          "error: cannot write out/checkpoint-00000008.safetensors.partial: File too large\n"));
  EXPECT_THAT(names_in("out"), Not(testing::Contains(HasSubstr("00008"))));

  ended = run("--out out", "ulimit -f " + std::to_string(blocks + 8) + ";");
  EXPECT_THAT(ended.err,
              AllOf(StartsWith("resuming out after step 5\n"),
                    EndsWith("error: cannot write out/metrics.jsonl: File too large\n")));
  expect_as_if_unbroken();
}

TEST_F(Resuming, AfterTheDeviceFailsItsStatesAreNotSaved) {
  const Ended ended = run(into("out") + queued, "QUEUED_FAIL_AT=7");  // the first initialises
  EXPECT_THAT(ended.err, testing::ContainsRegex(
                             "error: the device is lost\n  in the plugin /.*/queued.so\n$"));
  EXPECT_THAT(names_in("out"), testing::Contains(StartsWith("checkpoint-")).Times(1));
  expect_as_if_unbroken();
}

TEST_F(Resuming, AfterASinkFailsWithAStepUnderWay) {
  EXPECT_THAT(run("--out out --metrics csv:/dev/full " + std::string(queued)).err,
              AllOf(HasSubstr("saved step 2 in out\n"), HasSubstr("No space left on device")));
  expect_as_if_unbroken();
}

TEST_F(Resuming, ADamagedCheckpointIsNamedAndTheOneBeforeItServes) {
  run(into("out") + "--steps 10");
  const std::string last = "out/checkpoint-00000010.safetensors";
  const std::string sound = read_file(last);
  fs::rename("out/checkpoint-00000008.safetensors", "spare");
  std::vector<std::string> damaged{"", sound.substr(0, sound.size() - 1), sound + "x"};
  std::mt19937 random(3);
  for (const size_t at : {sound.find(R"("step":"10")") + 9, sound.size() - 1, sound.size() - 9,
                          random() % sound.size(), random() % sound.size(), random() % 2000}) {
    damaged.emplace_back(sound)[at] ^= 1;
  }
  for (const std::string& bytes : damaged) {
    write_file(last, bytes);
    EXPECT_THAT(run("--out out --steps 11").err,
                AllOf(StartsWith("warning: " + last + " is damaged: "),
                      HasSubstr("error: out has no sound checkpoint to resume from\n")));
  }
  fs::rename("spare", "out/checkpoint-00000008.safetensors");
  expect_as_if_unbroken();
}

TEST_F(Resuming, AnotherRunIsRefusedAndTheDifferenceNamed) {
  run("--out out --steps 2");
  const std::string manifest = read_file("out/run.json");
  const auto difference = [&](const std::string& flags) {
    const Ended ended = run("--out out --steps 3 " + flags);
    EXPECT_EQ(ended.status, 1);
    EXPECT_EQ(read_file("out/run.json"), manifest);
    EXPECT_THAT(ended.err, StartsWith("error: out holds another run, and this one differs:\n"));
    const size_t start = ended.err.find('\n') + 3;
    return ended.err.substr(start, ended.err.rfind("\n  give") - start);
  };
  EXPECT_EQ(difference("--set seed=2"), ":seed is 2, not 1");
  EXPECT_EQ(difference("--set peak=0.02"), "graphs: the optimizer or its schedule");
  EXPECT_EQ(difference("--set ignored=0"), "graphs: prepare, the model or objective");
  write_file("ids.jsonl", read_file("ids.jsonl") + "\n");
  EXPECT_EQ(difference(""),
            "data: ids.jsonl has 421 bytes, not 420\n"
            "  if you have repaired the data, add --changed-data to go on");
}

TEST_F(Resuming, AnEditInTheMiddleOfTheDataIsSeenButACopyIsTheSame) {
  const std::string blank(5 << 20, ' ');
  const std::string records = read_file("ids.jsonl");
  std::string text = records + blank + "\n" + records + blank + "\n";
  write_file("ids.jsonl", text);
  run("--out out --steps 1");
  write_file("ids.jsonl", text);
  EXPECT_EQ(run("--out out --steps 2").status, 0);

  const auto modified = fs::last_write_time("ids.jsonl");
  text[text.find("[0", blank.size()) + 1] = '1';
  write_file("ids.jsonl", text);
  fs::last_write_time("ids.jsonl", modified);
  EXPECT_THAT(run("--out out --steps 3").err, HasSubstr("data: ids.jsonl has other contents"));
}

TEST_F(Resuming, OnAnotherDeviceAgreesWithinRounding) {
  run("--out out --steps 3");
  run("--out whole --steps 6");
  EXPECT_THAT(run("--out out --steps 6 --device interp").err,
              StartsWith("resuming out after step 3\n"));
  EXPECT_THAT(
      metric("out/metrics.jsonl", "train/loss"),
      testing::Pointwise(testing::DoubleNear(1e-5), metric("whole/metrics.jsonl", "train/loss")));
}

TEST_F(Resuming, ACheckpointWinsOverWeights) {
  run("--out other --steps 1");
  run(into("out") + "--steps 3");
  EXPECT_THAT(run("--out out --steps 3 --weights other/model.safetensors").err,
              HasSubstr("starting weights: "));
  expect_as_if_unbroken("--weights other/model.safetensors");
}

TEST_F(Resuming, TheSameCommandFindsItsUnfinishedRunUnlessFresh) {
  interrupt("");
  const std::string first = fs::directory_iterator("runs")->path();
  EXPECT_THAT(interrupt("").err, StartsWith("resuming " + first + " after step "));
  EXPECT_EQ(names_in("runs").size(), 1);
  for (const char* flags : {"--fresh", "--set seed=2", "--steps 999999", "--device interp"}) {
    EXPECT_THAT(interrupt(flags).err, HasSubstr("step 1/")) << flags;
  }
  EXPECT_EQ(names_in("runs").size(), 5);
}

TEST_F(Resuming, AnUnfinishedRunThatIsPassedOverIsNamed) {
  interrupt("");
  const std::string first = fs::directory_iterator("runs")->path();
  EXPECT_THAT(interrupt("--set seed=2").err,
              StartsWith("note: starting anew, not resuming " + first + ": :seed is 2, not 1\n"));
}

TEST_F(Resuming, TheSameCommandGoesOnThoughItsStartingWeightsAreGone) {
  run("--out other --steps 1");
  const std::string flags = "--weights other/checkpoint-00000001.safetensors";
  interrupt(flags);
  fs::remove_all("other");
  EXPECT_THAT(interrupt(flags).err, HasSubstr("resuming runs/"));
  EXPECT_EQ(names_in("runs").size(), 1);
}

TEST_F(Resuming, TwoRunsCannotShareAFolder) {
  const Process first(command(""));
  first.wait_to_say("/1000000");
  const std::string folder = fs::directory_iterator("runs")->path();
  EXPECT_THAT(run("--fresh --out " + folder).err,
              StartsWith("error: " + folder + " is in use by another run"));
  EXPECT_THAT(interrupt("").err, StartsWith("step 1/"));
  first.signal(SIGKILL);
  first.wait();
}

TEST_F(Resuming, FreshSetsTheEarlierRunAside) {
  run("--out out --steps 2");
  const std::string weights = read_file("out/model.safetensors");
  const Names names = names_in("out");
  EXPECT_EQ(run("--out out --steps 1 --fresh --set seed=2").status, 0);
  EXPECT_THAT(metric("out/metrics.jsonl", "step"), ElementsAre(1, 1));
  EXPECT_EQ(names_in("out/previous-1"), names);
  EXPECT_TRUE(read_file("out/previous-1/model.safetensors") == weights);
}

TEST_F(Resuming, ADeviceThatQueuesItsWorkWaitsOnlyWhereItsStatesAreNeeded) {
  const Ended ended = run("--out out --steps 60 --set every=1000000 " + std::string(queued));
  // Once after initialising, then before and after each of ten evaluations.
  EXPECT_THAT(ended.err, EndsWith("queued: 21 stalls\n"));
  EXPECT_EQ(ended.out, run("--out whole --steps 60").out);
  EXPECT_EQ(metric("out/metrics.jsonl", "train/loss"), metric("whole/metrics.jsonl", "train/loss"));
}

TEST_F(Quickstart, GoingPastDefrunTakesAFlag) {
  sexpgpu("run minimal.sx --out out");
  EXPECT_THAT(sexpgpu("run minimal.sx --out out --steps 22").err,
              StartsWith("error: --steps 22 is past defrun's 20; add --extend"));
  EXPECT_THAT(sexpgpu("run minimal.sx --out out --steps 22 --extend").out,
              StartsWith("done: 22 steps"));
  EXPECT_EQ(metric("out/metrics.jsonl", "step").size(), 22);
}

TEST_F(Quickstart, ASignalBeforeTheFirstStepLeavesNothing) {
  // The warning comes once the folder is chosen, and the run then waits for ever for its weights.
  write_file("data/text", std::string(100, 1));
  edit(R"((files ["data/tiny-train.jsonl.gz"] :encoding "jsonl.gz"))",
       R"((windows (files ["data/text"] :encoding "text") :size 17))");
  edit(R"(:from "input_ids")", "");
  edit(":infinite true", "");
  mkfifo("data/weights", 0600);
  const Process process("run minimal.sx --weights data/weights --metrics jsonl:m");
  process.wait_to_say("warning: the loader's 6 records");
  process.signal(SIGINT);
  EXPECT_EQ(process.wait().status, 128 + SIGINT);
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx"}));
}

}  // namespace
}  // namespace sx::test
