#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

class OnDevice : public Quickstart, public testing::WithParamInterface<std::string> {
 protected:
  static Ended run(const std::string& flags) {
    return sexpgpu("run minimal.sx " + device() + " " + flags);
  }

  static std::string device() { return GetParam() == "queued" ? queued : "--device " + GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Each, OnDevice, testing::Values("interp", "cpu", "queued"),
                         [](const auto& device) { return device.param; });

TEST_P(OnDevice, TheQuickstartLearns) {
  const Ended ended = run("--metrics jsonl:m.jsonl");
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out,
              MatchesRegex("done: 20 steps, train/loss 0\\.[0-9]{4}\n  counter records 160\n"));
  EXPECT_EQ(ended.err.find('\033'), std::string::npos);

  const std::vector<double> losses = metric("m.jsonl", "train/loss");
  ASSERT_EQ(losses.size(), 20);
  EXPECT_GT(losses.front(), 3);
  EXPECT_LT(losses.back(), 0.5);
  EXPECT_THAT(metric("m.jsonl", "train/lr"), testing::Each(0.5));
  EXPECT_TRUE(std::ranges::is_sorted(metric("m.jsonl", "time/elapsed-s")));

  const fs::path folder = fs::directory_iterator("runs")->path();
  EXPECT_EQ(names_in(folder), (Names{"checkpoint-00000020.safetensors", "metrics.jsonl",
                                     "model.safetensors", "run.json"}));
  EXPECT_EQ(read_file(folder / "metrics.jsonl"), read_file("m.jsonl"));
}

TEST_P(OnDevice, AShortRunIsAPrefixAndItsWeightsCarryOn) {
  use_records(8, 2, "5");  // one step's worth, so that every step sees the same
  run("--steps 3 --out long");
  run("--steps 2 --out short");
  run("--steps 1 --out rest --weights short/model.safetensors");
  const std::vector<double> losses = metric("long/metrics.jsonl", "train/loss");
  ASSERT_EQ(losses.size(), 3);
  EXPECT_THAT(metric("short/metrics.jsonl", "train/loss"), ElementsAre(losses[0], losses[1]));
  std::string rest = read_file("rest/model.safetensors");
  const std::string step = R"("step":"1")";
  EXPECT_EQ(rest.replace(rest.find(step), step.size(), R"("step":"3")"),
            read_file("long/model.safetensors"));
}

TEST_P(OnDevice, OptimizerStateStartsFromNewOrStoredWeights) {
  use_records(8, 2, "5");
  run("--steps 2 --out trained");
  edit("(defvar optimizer (sgd :lr 0.5))",
       "(defoptimizer back () (lambda (w g) (let ((w0 (state :w0 w))) [:weight w0 :w0 w0])))\n"
       "(defvar optimizer (back))");
  run("--steps 2 --out new");
  run("--steps 2 --out stored --weights trained/model.safetensors");
  const double first_loss = metric("trained/metrics.jsonl", "train/loss").at(0);
  EXPECT_THAT(metric("new/metrics.jsonl", "train/loss"), ElementsAre(first_loss, first_loss));
  EXPECT_TRUE(read_file("stored/model.safetensors") == read_file("trained/model.safetensors"));
}

TEST_P(OnDevice, ABadIdIsTracedToItsRecordAndSpoilsNothing) {
  use_records(24, 15, "32");
  const Ended ended = run("--out failed");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("error: step 2: ids.jsonl, line 15: "));
  EXPECT_THAT(ended.err, HasSubstr(": 32\n"));
  run("--out first --steps 1");
  EXPECT_EQ(read_file("failed/model.safetensors"), read_file("first/model.safetensors"));
  const std::string checkpoint = "/checkpoint-00000001.safetensors";
  EXPECT_TRUE(states_in("failed" + checkpoint) == states_in("first" + checkpoint));
  EXPECT_THAT(read_file("failed/run.json"), HasSubstr(R"("status": "failed")"));
}

TEST_P(OnDevice, ALossThatIsNotFiniteNamesTheStepAndItsSource) {
  edit("(cross-entropy prediction targets))",
       "(* (cross-entropy prediction targets)\n(log (cast (- 3 (current-step)) :f32))))");
  const Ended ended = run("--out out");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err,
              HasSubstr("minimal.sx:17:1: error: step 3: the loss is not finite: -inf\n"));
  EXPECT_THAT(metric("out/metrics.jsonl", "step"), ElementsAre(1, 2));
  run("--out sound --steps 2");
  const std::string checkpoint = "/checkpoint-00000002.safetensors";
  EXPECT_TRUE(states_in("out" + checkpoint) == states_in("sound" + checkpoint));
}

TEST_P(OnDevice, SoDoesAGradient) {
  edit("(cross-entropy prediction targets))",
       "(+ (cross-entropy prediction targets)\n(sqrt (- (max prediction) (stop-gradient (max "
       "prediction))))))");
  EXPECT_THAT(run("").err, HasSubstr("minimal.sx:17:1: error: step 1: the gradient is not finite"));
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx"}));
}

TEST_F(Quickstart, ATensorOfManyMegabytesIsSavedWhole) {
  edit("cross-entropy gpt)", "cross-entropy embedding linear sequential)");
  edit("(gpt :vocab 32 :layers 2 :dim 32 :heads 2)",
       "(sequential (lambda (ids) (* ids 9677)) (embedding 300007 8) (linear 8 32))");
  ASSERT_EQ(sexpgpu("run minimal.sx --steps 4 --out whole").status, 0);
  ASSERT_EQ(sexpgpu("run minimal.sx --steps 2 --out resumed").status, 0);
  ASSERT_EQ(sexpgpu("run minimal.sx --steps 4 --out resumed").status, 0);
  EXPECT_EQ(metric("resumed/metrics.jsonl", "train/loss"),
            metric("whole/metrics.jsonl", "train/loss"));
}

TEST_P(OnDevice, AnUpdateThatIsNotFiniteIsNeverSaved) {
  edit("(defvar optimizer (sgd :lr 0.5))",
       "(defoptimizer bad () (lambda (w g) (- w (/ g (cast (- 2 (current-step)) :f32)))))\n"
       "(defvar optimizer (bad))");
  const auto expect_failure = [&](const std::string& flags) {
    const Ended ended = run(flags);
    EXPECT_EQ(ended.status, 1);
    EXPECT_EQ(ended.out, "");
    EXPECT_THAT(ended.err, testing::ContainsRegex("minimal.sx:19:19: error: after step 2, "
                                                  "embed.weight holds (nan|inf)"));
  };
  expect_failure("--steps 2 --out none");
  ASSERT_EQ(run("--steps 1 --out out").status, 0);
  const Names kept = names_in("out");
  const std::string weights = read_file("out/model.safetensors");
  expect_failure("--steps 2 --out out");
  expect_failure("--steps 3 --out out");
  EXPECT_EQ(names_in("out"), kept);
  EXPECT_TRUE(read_file("out/model.safetensors") == weights);
  EXPECT_THAT(read_file("out/run.json"), HasSubstr(R"("status": "failed")"));
}

TEST_P(OnDevice, EvaluationCountsEveryRecordOnce) {
  use_records(11, 11, "22");
  edit("(defun prepare", R"((defvar eval-loader
    (loader :sources [(files ["ids.jsonl"])] :batch-size 4 :infinite true
            :fields [(field :tokens :dtype :i32 :shape [17])]))
    (defun prepare)");
  edit("(slice tokens 1 1 17)", "(slice tokens 1 0 16)");
  edit("(cross-entropy prediction targets))",
       "(list :loss (cross-entropy prediction targets) :first (mean (cast (slice targets 1 0 1) "
       ":f32))))");
  edit(":seed 1", ":seed 1 :eval-every 2");
  const Ended ended = run("--steps 3 --out out");
  EXPECT_THAT(ended.out, HasSubstr("\n  eval/first 2.0000\n")) << ended.err;
  EXPECT_THAT(metric("out/metrics.jsonl", "step"), ElementsAre(1, 2, 2, 3, 3));
  EXPECT_EQ(run("--steps 3 --out out").out, ended.out);
}

TEST_P(OnDevice, ExplainsAndProfilesItsKernels) {
  const std::string explain = "explain minimal.sx " + device();
  EXPECT_THAT(sexpgpu(explain).out,
              HasSubstr("data/tiny-train.jsonl.gz as jsonl.gz; in file order"));
  EXPECT_THAT(sexpgpu(explain + " --json").out, HasSubstr("\"activations\""));
  EXPECT_THAT(sexpgpu(explain + " --kernels").out, HasSubstr("sexpgpu/nn/layers.sx:"));
  EXPECT_THAT(sexpgpu(explain + " --dot").out, StartsWith("digraph"));
  EXPECT_THAT(run("--steps 2 --out none --profile").out,
              AllOf(HasSubstr("compile the step"), HasSubstr("GFLOP/s"), HasSubstr("all kernels")));
  EXPECT_EQ(names_in("."), (Names{"data", "minimal.sx"}));
}

TEST_F(Quickstart, ChecksWithoutDataOrDevice) {
  fs::remove_all("data");
  EXPECT_EQ(sexpgpu("check minimal.sx", "SEXPGPU_DEVICE=absent").out,
            "ok: 32 parameters, 65 graphs, 20 steps\n");
}

TEST_F(Quickstart, AFinishedFolderGivesItsResultAndStaysAsItIs) {
  const std::string command =
      "run minimal.sx --device interp --steps 1 --out out --metrics jsonl:m";
  const Ended first = sexpgpu(command);
  const std::string metrics = read_file("m");
  edit("(require", "; a comment changes nothing\n(require");
  const Ended again = sexpgpu(command);
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.out, first.out);
  EXPECT_EQ(again.err, "out already holds this run\nm is not empty, so it is left as it is\n");

  edit(":lr 0.5", ":lr 0.4");
  EXPECT_THAT(sexpgpu(command).err, StartsWith("error: out holds another run"));
  EXPECT_EQ(read_file("m"), metrics);
  EXPECT_EQ(read_file("out/metrics.jsonl"), metrics);
}

TEST_F(Quickstart, TheSameCommandReplacesItsMetricsUnlessItFails) {
  use_records(24, 17, "null");
  const std::string command = "run minimal.sx --device interp --metrics jsonl:m --steps ";
  sexpgpu(command + "2");
  sexpgpu(command + "1");
  EXPECT_THAT(metric("m", "step"), ElementsAre(1));
  EXPECT_EQ(sexpgpu(command + "3").status, 1);
  EXPECT_THAT(metric("m", "step"), ElementsAre(1));
  EXPECT_EQ(names_in("runs").size(), 3);
}

TEST_F(Quickstart, TheShakespeareExampleTrainsOnAnyText) {
  write_file("book.txt", std::string(1400, 'a'));
  const Ended ended = sexpgpu("run " SEXPGPU_SOURCE_FOLDER
                              "/examples/shakespeare.sx --steps 2 --out none"
                              " --set batch-size=2 --set \"text=$PWD/book.txt\"");
  EXPECT_THAT(ended.out, HasSubstr("  counter records 4\n  eval/loss ")) << ended.err;
}

}  // namespace
}  // namespace sx::test
