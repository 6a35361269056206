// `test`, `plot`, --memory-limit, and what a terminal is shown.
#include <pty.h>

#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST_F(Quickstart, TestGivesTheEvaluationOfStoredWeights) {
  EXPECT_THAT(sexpgpu("test minimal.sx --weights w").err, HasSubstr("has nothing to test on"));
  edit("(defun prepare", "(defvar eval-loader train-loader)\n(defun prepare");
  sexpgpu("run minimal.sx --steps 5 --out out");
  const Ended ended = sexpgpu("test minimal.sx --weights out/model.safetensors");
  EXPECT_EQ(ended.out,
            "eval/loss " + std::to_string(metric("out/metrics.jsonl", "eval/loss").at(0)) + "\n")
      << ended.err;
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx", "out"}));
}

TEST_F(Quickstart, WeightsAreTestedAtTheStepThatSavedThem) {
  edit("(defun prepare", "(defvar eval-loader train-loader)\n(defun prepare");
  edit("(cross-entropy prediction targets)",
       "(list :loss (cross-entropy prediction targets) :at (current-step))");
  sexpgpu("run minimal.sx --steps 5 --out out");
  for (const std::string name : {"model", "checkpoint-00000005"}) {
    EXPECT_THAT(sexpgpu("test minimal.sx --weights out/" + name + ".safetensors").out,
                HasSubstr("eval/at 5.0"));
  }
  EXPECT_THAT(sexpgpu("test minimal.sx --weights out").err,
              HasSubstr("out is a folder, but weights are one .safetensors file; did you mean "
                        "out/model.safetensors?"));
}

TEST_F(Quickstart, EachTermOfAnEvaluatedMetricWeighsItsOwnElements) {
  edit("(defun prepare", "(defvar eval-loader train-loader)\n(defun prepare");
  edit("(cross-entropy prediction targets)", R"(
    (let ((low (masked-mean targets (< targets 2))) (high (masked-mean targets (> targets 20))))
      (list :loss (cross-entropy prediction targets) :low low :high high :all (mean targets)
            :mix (/ (- (+ (* 3 low) (mean targets)) high) 2))))");
  sexpgpu("run minimal.sx --steps 1 --out out");
  const auto of = [](const std::string& name) {
    return metric("out/metrics.jsonl", "eval/" + name).at(0);
  };
  EXPECT_NEAR(of("mix"), (3 * of("low") + of("all") - of("high")) / 2, 1e-5);
}

TEST_F(Quickstart, EvaluationDrawsAnewForEachRecordWhateverTheBatchSize) {
  edit("(defun prepare", R"(
    (defvar size 1)
    (defvar eval-loader
      (loader :sources [(files ["data/tiny-train.jsonl.gz"])] :batch-size size
              :fields [(field :tokens :from "input_ids" :dtype :i32 :shape [17])]))
    (defun prepare)");
  edit("(cross-entropy prediction targets)", R"(
    (let ((draws (uniform [(shape targets 0)])))
      (list :loss (cross-entropy prediction targets) :mean draws :square (square draws))))");
  const std::string run = "run minimal.sx --steps 1 --out ";
  sexpgpu(run + "ones");
  sexpgpu(run + "hundreds --set size=100");
  for (const auto& [name, expected] : {std::pair{"eval/mean", 0.5}, {"eval/square", 1.0 / 3}}) {
    const double found = metric("ones/metrics.jsonl", name).at(0);
    EXPECT_NEAR(found, expected, 0.04);
    EXPECT_NEAR(metric("hundreds/metrics.jsonl", name).at(0), found, 1e-6);
  }
}

TEST_F(Quickstart, AFinishedRunFillsNewSinksAndLeavesTheRestAlone) {
  const std::string run = "run minimal.sx --steps 2 --out out --metrics csv:made/for/m.csv";
  ASSERT_EQ(sexpgpu(run).status, 0);
  const auto written = fs::last_write_time("made/for/m.csv");
  const Ended again = sexpgpu(run + " --metrics csv:new.csv --metrics jsonl:new/m.jsonl");
  EXPECT_THAT(again.err, HasSubstr("made/for/m.csv is not empty, so it is left as it is"));
  EXPECT_EQ(fs::last_write_time("made/for/m.csv"), written);
  EXPECT_EQ(read_file("new.csv"), read_file("made/for/m.csv"));
  EXPECT_EQ(read_file("new/m.jsonl"), read_file("out/metrics.jsonl"));
  EXPECT_EQ(sexpgpu("plot out -o plots/p.svg").err, "");
}

class Memory : public Quickstart {
 protected:
  static int64_t number_after(const std::string& words, const std::string& text) {
    return std::stoll(text.substr(text.find(words) + words.size()));
  }

  static int64_t total(const std::string& flags) {
    return number_after(R"("total":)", sexpgpu("explain minimal.sx --json " + flags).out);
  }
};

TEST_F(Memory, ALimitIsMetOrTheLeastOneNamed) {
  edit(":batch-size 4", ":batch-size 64");
  const Ended refused = sexpgpu("run minimal.sx --memory-limit 1.5k");
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx"}));
  const int64_t least = number_after("needs at least ", refused.err);
  const std::string limit = " --memory-limit " + std::to_string(least);
  EXPECT_EQ(total(limit), least);
  EXPECT_LT(least, total(""));
  EXPECT_EQ(total("--memory-limit 1G"), total(""));
  EXPECT_EQ(sexpgpu("explain minimal.sx --memory-limit " + std::to_string(least - 1)).err,
            refused.err);

  // The step that runs is the small one.
  const std::string device = "QUEUED_CAPACITY=" + std::to_string(least);
  const std::string command = "run minimal.sx --steps 3 --out none " + std::string(queued);
  EXPECT_THAT(sexpgpu(command, device).err, HasSubstr("of it for activations, but the device has"));
  EXPECT_EQ(sexpgpu(command + limit, device).out, sexpgpu(command).out);
}

TEST_F(Memory, ASmallEvaluationSetNeedsNoRoomForAFullBatch) {
  edit("(defun prepare", R"(
    (defvar size 5)
    (defvar eval-loader
      (loader :sources [(take (files ["data/tiny-train.jsonl.gz"]) 5)] :batch-size size
              :fields [(field :tokens :from "input_ids" :dtype :i32 :shape [17])]))
    (defun prepare)");
  const std::string needed = std::to_string(total(""));
  const Ended trained =
      sexpgpu("run minimal.sx --steps 1 --out out --set size=100000 --memory-limit " + needed);
  ASSERT_EQ(trained.status, 0) << trained.err;
  const std::string test = "test minimal.sx --weights out/model.safetensors " + std::string(queued);
  const Ended tested = sexpgpu(test + " --set size=100000", "QUEUED_CAPACITY=" + needed);
  ASSERT_EQ(tested.status, 0) << tested.err;
  EXPECT_EQ(tested.out, sexpgpu(test).out);
}

TEST_F(Memory, AnEvaluationCountsWhereItNeedsMoreThanAStep) {
  const int64_t of_step = total("");
  edit("(defun prepare", R"(
    (defvar eval-loader
      (loader :sources [(files ["data/tiny-train.jsonl.gz"])] :batch-size 512
              :fields [(field :tokens :from "input_ids" :dtype :i32 :shape [17])]))
    (defun prepare)");
  const int64_t needed = total("");
  constexpr int64_t logits = int64_t{512} * 16 * 32 * 4;
  EXPECT_GT(needed, of_step + logits);
  EXPECT_THAT(sexpgpu("explain minimal.sx").out, HasSubstr(" in evaluation, and "));
  EXPECT_EQ(total("--memory-limit " + std::to_string(needed)), needed);

  const std::string less = std::to_string(needed - 1);
  EXPECT_THAT(sexpgpu("run minimal.sx --memory-limit " + less).err,
              HasSubstr("evaluation needs at least " + std::to_string(needed)));
  EXPECT_THAT(sexpgpu("run minimal.sx " + std::string(queued), "QUEUED_CAPACITY=" + less).err,
              HasSubstr("error: evaluation needs "));
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx"}));
}

TEST_F(Memory, ATestNeedsNoRoomForTheOptimizer) {
  edit("(defun prepare", "(defvar eval-loader train-loader)\n(defun prepare");
  edit("optim\" sgd)", "optim\" adamw)");
  edit("(sgd :lr 0.5)", "(adamw)");
  edit(":batch-size 4", ":batch-size 1");
  ASSERT_EQ(sexpgpu("run minimal.sx --steps 1 --out out").status, 0);
  const auto within = [](int64_t bytes) {
    return sexpgpu("test minimal.sx --weights out/model.safetensors " + std::string(queued),
                   "QUEUED_CAPACITY=" + std::to_string(bytes));
  };
  const auto weights = int64_t(states_in("out/model.safetensors").size()) + 8;
  EXPECT_EQ(within(2 * weights).out,
            "eval/loss " + std::to_string(metric("out/metrics.jsonl", "eval/loss").at(0)) + "\n");
  EXPECT_THAT(within(weights).err, AllOf(HasSubstr("evaluation needs "), HasSubstr("a smaller")));
  EXPECT_THAT(within(weights - 1).err,
              AllOf(HasSubstr("the parameters need "), Not(HasSubstr("a smaller"))));
}

class OnATerminal : public Quickstart {
 protected:
  static std::string shown(const std::string& arguments, const std::string& variables) {
    int screen = 0;
    int terminal = 0;
    EXPECT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
    const Process process(arguments + " 2>" + ttyname(terminal),
                          "unset NO_COLOR; TERM=xterm " + variables);
    EXPECT_EQ(process.wait().out.find('\033'), std::string::npos);
    close(terminal);
    std::string text;
    for (char letter = 0; read(screen, &letter, 1) == 1;) text += letter;
    close(screen);
    return text;
  }
};

TEST_F(OnATerminal, TheBarAndErrorsAreColouredUnlessToldNotToBe) {
  const std::string run = "run minimal.sx --steps 2 --out none";
  EXPECT_THAT(shown(run, ""), AllOf(HasSubstr("\033[32m████████\033[0m░░░░░░░░ step 1/2"),
                                    testing::EndsWith("\r\033[K")));
  EXPECT_THAT(shown(run, "NO_COLOR=1"),
              AllOf(HasSubstr("████████░░░░░░░░ step 1/2"), Not(HasSubstr("[32m"))));
  EXPECT_THAT(shown(run, "TERM=dumb"), AllOf(StartsWith("step 1/2"), Not(HasSubstr("\033"))));
  EXPECT_THAT(shown("check absent.sx", ""), HasSubstr("\033["));
  EXPECT_THAT(shown("check absent.sx", "NO_COLOR=1"), StartsWith("error: "));
}

class Plot : public InScratchFolder {
 protected:
  static std::string line(int step, const std::string& loss) {
    return R"({"step": )" + std::to_string(step) + R"(, "train/loss": )" + loss +
           R"(, "counter/records": 1})"
           "\n";
  }

  static std::string drawn(const std::string& arguments) {
    const Ended ended = sexpgpu("plot -o p.svg " + arguments);
    return ended.status == 0 ? read_file("p.svg") : ended.err;
  }
};

TEST_F(Plot, DrawsEachRunOnSharedAxes) {
  write_file("a/metrics.jsonl", line(1, "3") + line(2, "1"));
  write_file("<b>&.jsonl", line(1, "2") + line(2, "null") + line(3, "2") + line(4, "2") +
                               R"({"step": 4, "eval/loss": 5})"
                               "\n"
                               R"({"step": 5, "tr)");
  const std::string svg = drawn("a '<b>&.jsonl'");
  EXPECT_THAT(
      svg,
      AllOf(HasSubstr(R"("M105.0,10.9 L105.0,10.9 L210.0,229.1 ")"),
            HasSubstr(R"("M105.0,120.0 L105.0,120.0 M315.0,120.0 L315.0,120.0 L420.0,120.0 ")"),
            HasSubstr(">&#60;b&#62;&#38;.jsonl<"), Not(HasSubstr("counter/"))));
  EXPECT_LT(svg.find(">train/loss<"), svg.find(">eval/loss<"));
  EXPECT_THAT(drawn("a --metric counter/records"),
              AllOf(HasSubstr(">counter/records<"), Not(HasSubstr("train/"))));
}

TEST_F(Plot, ALongRunStaysSmallAndKeepsItsSpike) {
  std::string text;
  for (int step = 1; step <= 20000; ++step)
    text += line(step, step == 7777 ? "1000" : step == 9 ? "0" : "1");
  write_file("m", text);
  const std::string svg = drawn("m --log");
  EXPECT_LT(svg.size(), 20000);
  EXPECT_THAT(svg, AllOf(HasSubstr("L163.3,10.9 "), HasSubstr(">100<"), Not(HasSubstr("nan")),
                         Not(HasSubstr("inf"))));
}

TEST_F(Plot, AMistakeWritesNothing) {
  write_file("m", "\xef\xbb\xbf" + line(1, "1") + "\r\n");
  write_file("bad", line(1, "1") + "loss\n");
  write_file("empty", "");
  EXPECT_EQ(drawn("m --metric train/los"),
            "error: no run has the metric `train/los`; did you mean `train/loss`?\n");
  EXPECT_EQ(drawn("m bad"), "error: bad, line 2: not a JSON object with a `step`\n");
  EXPECT_EQ(drawn("m empty"), "error: empty holds no metrics\n");
  EXPECT_EQ(sexpgpu("plot m -o m").status, 2);
  EXPECT_EQ(names_in("."), (Names{"bad", "empty", "m"}));
}

}  // namespace
}  // namespace sx::test
