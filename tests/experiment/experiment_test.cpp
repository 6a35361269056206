#include "core/experiment/experiment.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "core/experiment/report.hpp"
#include "core/host/plugins.hpp"
#include "tests/backends/runner.hpp"
#include "tests/lang/snapshots.hpp"

namespace sx::test {
namespace {

using experiment::Experiment;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Numbers = std::vector<double>;

// `text`, and a default for each definition that it does not mention.
std::string run_file(const std::string& text) {
  const std::pair<std::string, std::string> defaults[] = {
      {"(defvar batch-size", " 4)"},
      {"(defvar train-loader", R"(
  (loader :sources [(files ["a.jsonl"])] :batch-size batch-size
          :fields [(field :x :dtype :f32 :shape [1]) (field :y :dtype :f32 :shape [1])])))"},
      {"(defun prepare", " (batch) (list :inputs (field batch :x) :targets (field batch :y)))"},
      {"(defvar model", " (linear 1 1 :init ones))"},
      {"(defun objective", " (y targets) (mean (* y targets)))"},
      {"(defvar optimizer", " (sgd :lr 1))"},
      {"(defrun", " :steps 10)"}};
  std::string file = "(require \"sexpgpu/nn\") (require \"sexpgpu/optim\")\n" + text + '\n';
  for (const auto& [head, rest] : defaults) {
    const std::string name = head.substr(head.find_last_of(" (") + 1);
    const bool is_defined =
        text.find(head) != std::string::npos || text.find("(defun " + name) != std::string::npos;
    if (!is_defined) file += head + rest + '\n';
  }
  return file;
}

Experiment load(const std::string& text, const std::vector<std::string>& overrides = {}) {
  static host::Plugins plugins({});
  write_file("run.sx", run_file(text));
  return {"run.sx", overrides, plugins};
}

// An experiment with its states, stepped on the reference back end.
class Training {
 public:
  explicit Training(const std::string& text) : experiment(load(text)) {
    states_ = Runner("interp", experiment.link_initialization(true)).run({integer(seed())});
  }

  Numbers state(const std::string& name) const {
    const auto& all = experiment.states();
    return states_.at(std::ranges::find(all, name, &experiment::State::name) - all.begin())
        .values();
  }

  std::map<std::string, double> step(const Numbers& x = {1, 2, 3, 4},
                                     const Numbers& y = {1, 1, 1, 1}) {
    ++step_;
    const experiment::Program program = experiment.link_step();
    const Arrays outputs = run(program, states_.size(), x, y);
    std::copy_n(outputs.begin(), states_.size(), states_.begin());
    std::map<std::string, double> metrics;
    for (size_t i = 0; i < program.metrics.size(); ++i) {
      metrics[program.metrics[i]] = outputs[states_.size() + i].values()[0];
    }
    return metrics;
  }

  Numbers evaluate(const Numbers& x, const Numbers& y) {
    Numbers sums_and_weights;
    for (const Array& output : run(experiment.link_evaluation(std::ssize(x)), 0, x, y)) {
      sums_and_weights.push_back(output.values()[0]);
    }
    return sums_and_weights;
  }

  Experiment experiment;
  std::string fault;

 private:
  static Array integer(int64_t value) { return make_array({SX_I64, {}}, {double(value)}); }
  int64_t seed() const { return experiment.settings().seed; }

  Arrays run(const experiment::Program& program, size_t state_count, const Numbers& x,
             const Numbers& y) {
    const Type field = type_at(*program.graph, program.graph->input_count - 1);
    Arrays inputs = states_;
    inputs.insert(inputs.end(),
                  {integer(seed()), integer(step_), make_array(field, x), make_array(field, y)});
    Runner runner("interp", program.graph, state_count);
    const Arrays outputs = runner.run(inputs);
    if (runner.fault()) fault = runner.fault()->message;
    return outputs;
  }

  Arrays states_;
  int64_t step_ = 0;
};

auto near(const Numbers& expected) { return Pointwise(DoubleNear(1e-6), expected); }

class Experiments : public InScratchFolder {};

const std::string in_two = "(defvar batch-size 2) (defrun :steps 10 :microbatches 2)";
const std::string quickstart = read_file(SEXPGPU_SOURCE_FOLDER "/examples/minimal.sx");

TEST_F(Experiments, ErrorsMatchTheirSnapshots) {
  expect_snapshots("tests/experiment/errors.txt", [](const std::string& text) { load(text); });
}

TEST_F(Experiments, TheQuickstartSaysWhereASizeCameFrom) {
  std::string text = quickstart;
  write_file("minimal.sx", text.replace(text.find("1 1 17"), 6, "1 1 16"));
  host::Plugins plugins({});
  try {
    const Experiment experiment("minimal.sx", {}, plugins);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(
        lang::render(error, false),
        R"(minimal.sx:16:39: error: targets do not match the prediction on axis 1: 15 against 16
   16 | (defun objective (prediction targets) (cross-entropy prediction targets))
      |                                       ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
  prediction  f32[4 16 32]
  targets     i32[4 15]
minimal.sx:12:50: note: 15 comes from this slice
)");
  }
}

TEST_F(Experiments, Reports) {
  Experiment experiment = load(quickstart);
  const experiment::Program step = experiment.link_step();
  EXPECT_EQ(check_text(experiment), "ok: 32 parameters, 65 graphs, 20 steps\n");
  EXPECT_THAT(check_json(experiment), HasSubstr(R"("graphs": 65)"));
  EXPECT_THAT(explain_text(experiment, step, 0), HasSubstr("blocks.1.attn.q.weight"));
  EXPECT_THAT(explain_text(experiment, step, 0), HasSubstr("update/blocks.*.attn.q.weight"));
  const int64_t total = 1000 + 4 * 27392 + 2 * 4 * 17 * 4;
  EXPECT_THAT(explain_json(experiment, step, 1000),
              HasSubstr("\"total\": " + std::to_string(total)));
  EXPECT_THAT(explain_graph(experiment, "gradient", false),
              HasSubstr("sexpgpu/nn:attention-backward"));
  EXPECT_THAT(explain_graph(experiment, "step", true), HasSubstr("digraph"));
  EXPECT_EQ(failure_of([&] { explain_graph(experiment, "gradeint", false); }),
            "there is no graph `gradeint`; did you mean `gradient`?");
}

TEST_F(Experiments, SetReplacesDefinitions) {
  const std::string text =
      R"((defvar steps 3) (defvar file "a") (defrun :steps steps :weights file))";
  const Experiment experiment = load(text, {"steps=(* 2 4)", "file=w/b.safetensors"});
  EXPECT_EQ(experiment.settings().steps, 8);
  EXPECT_EQ(experiment.settings().weights, "w/b.safetensors");
  EXPECT_EQ(failure_of([&] { load(text, {"step=1"}); }),
            "--set step: run.sx has no (defvar step ...); did you mean `steps`?");
  EXPECT_THROW(load(text, {"steps"}), UsageError);
  EXPECT_THROW(load(text, {"steps="}), UsageError);
}

TEST_F(Experiments, MicrobatchesAverage) {
  for (const std::string& split : {std::string(), in_two}) {
    Training training(split +
                      "(defun objective (y targets) (list :big (> y 1) :loss (* y targets)))");
    const auto metrics = training.step();
    EXPECT_EQ(metrics, (std::map<std::string, double>{
                           {"train/loss", 2.5}, {"train/big", 0.75}, {"train/lr", 1}}));
    EXPECT_THAT(training.state("weight"), near({1 - 2.5}));
  }
}

TEST_F(Experiments, AMaskedMeanWeighsTargetsEquallyHoweverTheyAreSplit) {
  for (const std::string& split : {std::string(), in_two}) {
    const std::string text = split + "(defun objective (y targets) (masked-mean y (> targets 0)))";
    for (const auto& [mask, mean] : std::map<Numbers, double>{
             {{1, 1, 0, 1}, 7.0 / 3}, {{0, 0, 1, 1}, 3.5}, {{0, 0, 0, 0}, 0}}) {
      Training training(text);
      EXPECT_NEAR(training.step({1, 2, 3, 4}, mask)["train/loss"], mean, 1e-6);
      EXPECT_THAT(training.state("weight"), near({1 - mean}));
    }
  }
}

TEST_F(Experiments, EvaluationWeighsRecordsOrUnmaskedElements) {
  Training training(run_file(R"(
    (defun objective (y targets)
      (list :loss (masked-mean y (> targets 0)) :size (mean y) :training (if (training?) 1 0))))") +
                    "(defvar eval-loader train-loader)");
  EXPECT_THAT(training.evaluate({1, 2, 6}, {1, 0, 1}), near({7, 2, 9, 3, 0, 3}));
}

TEST_F(Experiments, ClippingUsesOneNorm) {
  Training training("(defrun :steps 1 :clip-norm 0.5)");
  EXPECT_NEAR(training.step({0.75, 0.75, 0.75, 0.75})["train/grad-norm"], 1.25, 1e-6);
  EXPECT_THAT(training.state("weight"), near({1 - 0.3}));
  EXPECT_THAT(training.state("bias"), near({-0.4}));
}

TEST_F(Experiments, WhatIsNotFiniteChangesNothing) {
  Training loss("");
  loss.step({1, 2, 3, INFINITY});
  EXPECT_EQ(loss.fault, "the loss is not finite");
  Training gradient("(defun objective (y targets) (sqrt y))");
  gradient.step({0, 1, 2, 3});
  EXPECT_EQ(gradient.fault, "the gradient is not finite");
  EXPECT_THAT(gradient.state("weight"), ElementsAre(1));
}

TEST_F(Experiments, ATiedWeightIsOneParameter) {
  Training training(
      "(defvar model (let ((f (linear 1 1 :bias false :init ones))) (sequential f f)))");
  training.step();
  EXPECT_EQ(training.experiment.states().size(), 1);
  EXPECT_THAT(training.state("0.weight"), near({1 - 2 * 2.5}));
}

TEST_F(Experiments, FirstValuesDependOnSeedAndPathAlone) {
  const std::string model = "(defvar model (sequential (linear 1 4) (linear 4 4) (linear 4 4)))";
  const Training plain(model);
  EXPECT_THAT(plain.state("1.weight"), Each(DoubleNear(0, 0.5)));
  EXPECT_NE(plain.state("1.weight"), plain.state("2.weight"));
  EXPECT_EQ(plain.state("1.weight"), Training("(normal [3])" + model).state("1.weight"));
  EXPECT_NE(plain.state("1.weight"),
            Training(model + "(defrun :steps 1 :seed 7)").state("1.weight"));
}

TEST_F(Experiments, DrawsFollowRecordAndStepNotTheSplit) {
  const std::string text = R"((defvar fixed (uniform []))
    (defvar optimizer (sgd :lr 0))
    (defun objective (y targets)
      (list :loss (* y (uniform (shape y))) :fixed fixed :kept (dropout (ones [4 999]) 0.5))))";
  Training whole(text);
  Training split(text + in_two);
  const auto first = whole.step();
  const auto second = whole.step();
  EXPECT_NEAR(split.step()["train/loss"], first.at("train/loss"), 1e-6);
  EXPECT_NE(second.at("train/loss"), first.at("train/loss"));
  EXPECT_NE(second.at("train/kept"), first.at("train/kept"));
  EXPECT_NEAR(first.at("train/kept"), 1, 0.1);
  EXPECT_EQ(second.at("train/fixed"), first.at("train/fixed"));
}

TEST_F(Experiments, SchedulesSeeTheStepAndTheTotal) {
  Training training(R"((defvar share (/ 1 (total-steps)))
                       (defvar optimizer (sgd :lr (lambda (step) (* step share (total-steps))))))");
  EXPECT_NEAR(training.step()["train/lr"], 1, 1e-6);
  EXPECT_NEAR(training.step()["train/lr"], 2, 1e-6);
  EXPECT_THAT(training.state("bias"), near({-3}));
}

TEST_F(Experiments, SgdKeepsMomentumAndDecaysOnlyMatrices) {
  Training training("(defvar optimizer (sgd :lr 0.1 :momentum 0.5 :weight-decay 0.5))");
  training.step();
  training.step();
  EXPECT_THAT(training.state("weight"), near({0.7 - 0.1 * (0.5 * 3 + 2.5 + 0.5 * 0.7)}));
  EXPECT_THAT(training.state("bias"), near({-0.25}));
  EXPECT_EQ(training.experiment.link_initialization(false)->output_count, 2);
}

TEST_F(Experiments, AdamwFollowsThePublishedRule) {
  Training training("(defvar optimizer (adamw :lr 0.1 :eps 0.01 :weight-decay 0.2))");
  double weight = 1;
  double m = 0;
  double v = 0;
  for (int step = 1; step <= 20; ++step) {
    const double g = std::sin(step);
    training.step({g, g, g, g});
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    const double spread = std::sqrt(v / (1 - std::pow(0.999, step))) + 0.01;
    weight -= 0.1 * (0.2 * weight + m / (1 - std::pow(0.9, step)) / spread);
    EXPECT_THAT(training.state("weight"), near({weight})) << step;
  }
}

}  // namespace
}  // namespace sx::test
