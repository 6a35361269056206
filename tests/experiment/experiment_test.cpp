#include <cmath>

#include "core/report/explanation.hpp"
#include "tests/experiment/training.hpp"
#include "tests/lang/snapshots.hpp"

namespace sx::test {
namespace {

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
  EXPECT_EQ(report::check_text(experiment), "ok: 32 parameters, 65 graphs, 20 steps\n");
  EXPECT_THAT(report::check_json(experiment), HasSubstr(R"("graphs": 65)"));
  EXPECT_THAT(report::explain_text(experiment, step, 0), HasSubstr("blocks.1.attn.q.weight"));
  EXPECT_THAT(report::explain_text(experiment, step, 0),
              HasSubstr("update/blocks.*.attn.q.weight"));
  const int64_t total = 1000 + 4 * 27392 + 2 * 4 * 17 * 4;
  EXPECT_THAT(report::explain_json(experiment, step, 1000),
              HasSubstr("\"total\": " + std::to_string(total)));
  EXPECT_THAT(report::explain_graph(experiment, "gradient", false),
              HasSubstr("sexpgpu/nn:attention-backward"));
  EXPECT_THAT(report::explain_graph(experiment, "step", true), HasSubstr("digraph"));
  EXPECT_EQ(failure_of([&] { report::explain_graph(experiment, "gradeint", false); }),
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

}  // namespace
}  // namespace sx::test
