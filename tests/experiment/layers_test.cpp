// Layers that behave differently in training, and the drawing of a model.
#include "core/report/drawing.hpp"
#include "tests/experiment/training.hpp"

namespace sx::test {
namespace {

using testing::Not;

const std::string evaluated = R"(
  (defvar eval-loader
    (loader :sources [(files ["a.jsonl"])] :batch-size 1
            :fields [(field :x :dtype :f32 :shape [1]) (field :y :dtype :f32 :shape [1])])))";
const std::string normalizing = evaluated + "(defvar model (batch-norm 1 :momentum 0.5 :eps 0))";

TEST_F(Experiments, BatchNormKeepsRunningStatisticsForEvaluation) {
  for (const char* backend : {"interp", "cpu"}) {
    Training training(normalizing + "(defvar optimizer (adamw :lr 0))", backend);
    training.step({1, 1, 1, 7});  // a mean of 2.5, and an unbiased variance of 9
    training.step({1, 1, 1, 7});
    EXPECT_THAT(training.state("running_mean"), near({1.875}));
    EXPECT_THAT(training.state("running_var"), near({7}));
    EXPECT_THAT(training.evaluate({1.875 + std::sqrt(7)}, {1}), near({1, 1}));
  }
}

TEST_F(Experiments, BuffersAreSavedWithTheWeightsAndHaveNoOptimizerState) {
  Names saved;
  const Experiment experiment = load(normalizing + "(defvar optimizer (sgd :lr 1 :momentum 0.9))");
  for (const experiment::State& state : experiment.states()) {
    if (state.is_parameter) saved.insert(state.name);
  }
  EXPECT_THAT(saved, ElementsAre("bias", "running_mean", "running_var", "weight"));
  EXPECT_EQ(experiment.states().size(), 6);
}

TEST_F(Experiments, BuffersFollowEachUseInEachMicrobatch) {
  for (const char* backend : {"interp", "cpu"}) {
    Training training(in_two + R"(
      (deflayer counting ()
        ((weight (parameter 1)) (digits (buffer 0)))
        (lambda (x)
          (update-buffer digits (lambda (old) (+ (* 10 old) (min x))))
          (update-buffer digits (lambda (old) (+ (* 10 old) (max x))))
          (* x weight)))
      (defvar model (counting)))",
                      backend);
    training.step({1, 2, 3, 4});
    EXPECT_THAT(training.state("digits"), near({1234}));
  }
}

TEST_F(Experiments, ImagesAreCroppedAndFlippedInTrainingOnly) {
  // Each of many copies of the image [[1 2] [3 4]] is numbered by its pixels.
  const auto outcomes = [](const std::string& change, const std::string& numbers) {
    return evaluated + R"(
      (defun objective (y targets)
        (let* ((images (broadcast-to (+ 1 (iota [2 2])) [900 1 2 2]))
               (number (sum (* ()" +
           change + R"() (tensor [[1000 100] [10 1]])) [1 2 3]))
               (counts (sum (= (expand-dims number 1) (tensor )" +
           numbers + R"()) 0)))
          [:loss (mean y) :known (sum counts) :rarest (min counts)])))";
  };
  Training flips(outcomes("random-flip images", "[1234 2143]"));
  Training crops(
      outcomes("random-crop images :padding 1", "[1 12 20 103 1234 2040 300 3400 4000]"));
  EXPECT_EQ(flips.step()["train/known"], 900);
  EXPECT_GT(flips.step()["train/rarest"], 400);
  EXPECT_EQ(crops.step()["train/known"], 900);
  EXPECT_GT(crops.step()["train/rarest"], 70);
  for (const char* change : {"random-flip images", "random-crop images :padding 1"}) {
    EXPECT_EQ(Training(outcomes(change, "[1234]")).evaluate({1}, {1})[2], 900);
  }
}

TEST_F(Experiments, AGradientPenaltyTrains) {
  // Nothing but the penalty moves the weights: it asks for a slope of 3 everywhere.
  Training training(R"(
    (deflayer critic ()
      ((net (sequential (linear 1 8) tanh (linear 8 1))))
      (lambda (x) ((grad (lambda (x) (sum (net x)))) x)))
    (defvar model (critic))
    (defun objective (slope _) (mean (square (- slope 3))))
    (defvar optimizer (adamw :lr 0.05)))",
                    "cpu");
  const Numbers x{-0.3, -0.1, 0.1, 0.3};
  EXPECT_GT(training.step(x)["train/loss"], 4);
  for (int step = 0; step < 200; ++step) training.step(x);
  EXPECT_LT(training.step(x)["train/loss"], 0.05);
}

TEST_F(Experiments, AreDrawnByLayer) {
  Experiment experiment = load(R"(
    (deflayer residual () ((inner [(linear 1 1)])) (lambda (x) (+ x (relu ((first inner) x)))))
    (defvar model (sequential (residual) tanh)))");
  const std::string drawing = report::draw_model(experiment);
  EXPECT_THAT(drawing, HasSubstr(R"(
  subgraph cluster_3 {
  label="0: residual";
  n4 [label="inner.0: linear\nweight [1 1]\nbias [1]" fillcolor=lightblue];
  n5 [label="relu" ];
  n6 [label="+" ];
  }
  n7 [label="tanh" ];
  }
  n8 [label="objective" ];)"));
  EXPECT_THAT(drawing, HasSubstr("n0 -> n6 [label=\" f32[4 1]\"]"));
  EXPECT_THAT(drawing, Not(HasSubstr("matmul")));
}

}  // namespace
}  // namespace sx::test
