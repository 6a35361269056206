// Optimizers, groups, schedules, losses and attention, through whole experiments.
#include <iterator>
#include <numeric>
#include <sstream>

#include "core/experiment/summary.hpp"
#include "core/ir/builder.hpp"
#include "core/report/explanation.hpp"
#include "tests/experiment/training.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Not;

class Recipes : public InScratchFolder {};

// `expected` has a line of numbers for the last loss and for each parameter.
void expect_result(const std::string& text, const std::string& backend,
                   const std::string& expected) {
  Training training(
      "(defun wave (shape speed) (sin (/ (* speed (square (+ (iota shape) 1))) 64)))" + text,
      backend);
  double loss = 0;
  for (int64_t step = 0; step < training.experiment.settings().steps; ++step) {
    loss = training.step()["train/loss"];
  }
  std::istringstream lines(expected);
  for (std::string name, line; lines >> name && std::getline(lines, line);) {
    std::istringstream words(line);
    const Numbers numbers(std::istream_iterator<double>(words), {});
    const bool is_loss = name == "train/loss";
    EXPECT_THAT(is_loss ? Numbers{loss} : training.state(name),
                Pointwise(DoubleNear(is_loss ? 1e-4 : 1e-5), numbers))
        << name << " on " << backend;
  }
}

// make_pytorch_cases.py writes the cases.
TEST_F(Recipes, OptimizersLossesAndAttentionMatchPyTorch) {
  const std::string cases = read_file(SEXPGPU_SOURCE_FOLDER "/tests/experiment/pytorch.txt");
  int count = 0;
  for (size_t title = 0; title < cases.size(); ++count) {
    const size_t text = cases.find('\n', title);
    const size_t rule = cases.find("---\n", text);
    const size_t end = std::min(cases.find("=== ", rule), cases.size());
    SCOPED_TRACE(cases.substr(title, text - title));
    for (const std::string backend : {"interp", "cpu"}) {
      expect_result(cases.substr(text, rule - text), backend,
                    cases.substr(rule + 4, end - rule - 4));
    }
    title = end;
  }
  EXPECT_EQ(count, 22);
}

const std::string transformer = R"(
  (defvar model (llama :vocab 8 :layers 2 :dim 8 :heads 2 :kv-heads 1))
  (defun prepare (batch)
    (let ((ids (cast (field batch :x) :i32))) (list :inputs ids :targets ids)))
  (defun objective (y targets) (cross-entropy y targets)))";

TEST_F(Recipes, ExplainShowsEachParametersGroup) {
  Experiment experiment = load(transformer + R"(
    (defvar optimizer (groups (group frozen :name "blocks.0")
                              (group (muon) :layer :linear :except "head")
                              (group (adamw :lr 0.25) :layer :embedding)
                              (group (adamw) :rank [1 2]))))");
  const experiment::Program step = experiment.link_step();
  EXPECT_THAT(report::explain_text(experiment, step, 0),
              AllOf(ContainsRegex("blocks.0.attn.q.weight +f32.8 8. +frozen\n"),
                    ContainsRegex("blocks.1.attn.k.weight +f32.4 8. +muon\n"),
                    ContainsRegex("embed.weight +f32.8 8. +adamw-1\n"),
                    ContainsRegex("head.weight +f32.8 8. +adamw-2\n"),
                    ContainsRegex("adamw-1 +1 tensor +64 elements +.adamw :lr 0.25"),
                    Not(HasSubstr("update/blocks.0"))));
  EXPECT_THAT(step.metrics, ElementsAre("train/loss", "train/lr", "train/lr/muon",
                                        "train/lr/adamw-1", "train/lr/adamw-2"));
}

TEST_F(Recipes, GroupsMustTakeSomethingAndLeaveNothing) {
  const std::pair<std::string, std::string> mistakes[] = {
      {R"((group (sgd) :name ["norm" "haed"]) (group (sgd)))",
       R"(:name "haed" matches no parameter; did you mean `head`?)"},
      {"(group (sgd) :layer :embeding) (group (sgd))", "did you mean `:embedding`?"},
      {"(group (sgd) :rank 3) (group (sgd))", ":rank 3 matches no parameter"},
      {R"((group (sgd) :name "head" :rank 1) (group (sgd)))", "no parameter meets all"},
      {R"((group (sgd)) (group frozen :name "head"))", "earlier groups take all"},
      {"(group (sgd) :rank 2)", "no group takes blocks.0.norm1.weight or 4 more"},
      {"(group frozen)", "every parameter that the loss depends on is frozen"},
      {"(group (muon))", "muon is for matrices"},
      {"(sgd)", "each of the groups must be"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(failure_of([&] {
                  load(transformer + "(defvar optimizer (groups " + mistake.first + "))");
                }),
                HasSubstr(mistake.second));
  }
}

TEST_F(Recipes, FrozenParametersCostNoGradientWorkOrState) {
  Experiment experiment = load(R"(
    (defvar model (sequential (linear 1 8) (linear 8 8) (linear 8 1)))
    (defvar optimizer (groups (group (adam) :name "2") (group frozen))))");
  const int forward = 2 * 4 * (8 + 64 + 8);
  const int last_weight_gradient = 2 * 4 * 8;
  EXPECT_EQ(experiment::flops_of(*experiment.link_step().graph), forward + last_weight_gradient);
  EXPECT_EQ(experiment.states().size(), 6 + 2 * 2);
}

TEST_F(Recipes, AParameterThatNoGradientReachesDoesNotDecay) {
  const std::string model = R"(
    (deflayer four () ((used (parameter 1)) (unused (parameter 2)) (teacher (parameter 3))
                        (idle (parameter 4)))
      (lambda (x) (+ (* x used (stop-gradient teacher)) (* 0 idle))))
    (defvar model (four))
    (defvar optimizer (adamw :lr 0.1 :weight-decay 0.5 :min-decay-rank 0)))";
  EXPECT_THAT(warning_on_unreached(load(model).traced()),
              testing::Optional(testing::HasSubstr("no gradient reaches unused or 1 more")));
  Training training(model);
  training.step();
  EXPECT_THAT(training.state("used"), ElementsAre(testing::Ne(1)));
  EXPECT_THAT(training.state("unused"), ElementsAre(2));
  EXPECT_THAT(training.state("teacher"), ElementsAre(3));
  EXPECT_THAT(training.state("idle"), ElementsAre(DoubleNear(3.8, 1e-6)));

  EXPECT_THAT(failure_of([] { load("(defun objective (y _) (mean (> y 0)))"); }),
              testing::StartsWith("the loss depends on no parameter"));
}

TEST_F(Recipes, AnUpdateThatNeedsNoGradientRunsWithoutOne) {
  Training training(R"(
    (deflayer pair () ((student (parameter 1)) (teacher (parameter 3)))
      (lambda (x) (* x student (stop-gradient teacher))))
    (defvar model (pair))
    (defoptimizer follow () (lambda (w _) (lerp w (part model :student) 0.5)))
    (defvar optimizer (groups (group (follow) :name "teacher") (group (sgd)))))");
  training.step();
  EXPECT_THAT(training.state("teacher"), ElementsAre(2));
  EXPECT_EQ(warning_on_unreached(training.experiment.traced()), std::nullopt);
}

TEST_F(Recipes, ClippingUsesOneNormOverAllGroupsAfterAccumulation) {
  Training training(R"((defvar batch-size 2) (defrun :steps 1 :microbatches 2 :clip-norm 0.5)
    (defvar optimizer (groups (group (sgd :lr 2) :name "bias") (group (sgd :lr 1)))))");
  EXPECT_NEAR(training.step({9, 9, -7.5, -7.5})["train/grad-norm"], 1.25, 1e-6);
  EXPECT_THAT(training.state("weight"), near({1 - 0.3}));
  EXPECT_THAT(training.state("bias"), near({-2 * 0.4}));
}

TEST_F(Recipes, StatesStartRightWhenGroupsReorderThem) {
  const Training training(R"(
    (defoptimizer from (first)
      (lambda (w g) [:weight w :s (state :s (full (shape w) first))]))
    (defvar optimizer (groups (group (from 2) :name "bias") (group (from 3)))))");
  EXPECT_THAT(training.state("bias:s"), ElementsAre(2));
  EXPECT_THAT(training.state("weight:s"), ElementsAre(3));
}

TEST_F(Recipes, IgnoredTargetsGiveOneGradientHoweverTheyAreSplit) {
  const std::string text = R"((defvar model (linear 1 3))
    (defun objective (y targets) (cross-entropy y (cast (squeeze targets 1) :i32) :ignore -1)))";
  for (const Numbers& labels : {Numbers{0, 2, -1, 1}, {-1, -1, 2, 0}, {-1, -1, -1, -1}}) {
    Training whole(text);
    Training split(text + in_two, "cpu");
    const double loss = whole.step({1, 2, 3, 4}, labels)["train/loss"];
    EXPECT_NEAR(split.step({1, 2, 3, 4}, labels)["train/loss"], loss, 1e-6);
    EXPECT_THAT(split.state("weight"), near(whole.state("weight")));
    EXPECT_EQ(whole.fault + split.fault, "");
  }
}

TEST_F(Recipes, AFunctionOfAMaskedMeanIsTakenOfEachMicrobatchsOwn) {
  const std::string text = in_two + R"(
    (defun objective (y targets)
      (let ((mean-of (lambda (x) (masked-mean x (> targets 0)))))
        (list :loss (sqrt (mean-of (square y))) :power (exp (mean-of y))
              :mixed (+ (mean y) (log (mean-of y)))
              :variance (mean-of (square (- y (mean-of y))))))))";
  Training uneven(text);
  auto metrics = uneven.step({2, 9, 1, 3}, {1, 0, 1, 1});
  EXPECT_NEAR(metrics["train/loss"], (2 + 2 * std::sqrt(5)) / 3, 1e-5);
  EXPECT_NEAR(metrics["train/power"], std::exp(2), 1e-5);
  EXPECT_NEAR(metrics["train/mixed"], 3.75 + std::log(2), 1e-5);
  EXPECT_NEAR(metrics["train/variance"], 2.0 / 3, 1e-5);

  Training half_empty(run_file(text) + "(defvar eval-loader train-loader)", "cpu");
  EXPECT_THAT(half_empty.evaluate({0}, {0}), Each(testing::AnyOf(0, 1)));  // and not NaN
  EXPECT_NEAR(half_empty.step({9, 9, 2, 2}, {0, 0, 1, 1})["train/mixed"], 5.5 + std::log(2), 1e-5);
  EXPECT_THAT(half_empty.state("weight"), near({1 - 2}));
  EXPECT_EQ(half_empty.step({1, 1, 1, 1}, {0, 0, 0, 0})["train/loss"], 0);
  EXPECT_EQ(half_empty.fault, "");
}

TEST_F(Recipes, UnderBf16AMaskMayDependOnThePrediction) {
  Training training(R"((defvar batch-size 2) (defrun :steps 1 :microbatches 2 :precision :bf16)
    (defvar model (sequential (linear 1 2 :init ones) (linear 2 2 :init ones)))
    (defun objective (y targets) (masked-mean y (> y 0))))");
  EXPECT_EQ(training.step({-1, 1, 4, 4})["train/loss"], 6);
}

TEST_F(Recipes, Bf16KeepsSmallUpdatesAndLatePositions) {
  Training training(R"((defvar optimizer (sgd :lr 1e-4)) (defrun :steps 100 :precision :bf16)
    (defun objective (y targets)
      (let ((turned (rotary (cast (ones [1 258 1 2]) :bf16))))
        (list :loss y :gap (abs (- (slice turned 1 256 257) (slice turned 1 257 258)))))))",
                    "cpu");
  for (int step = 0; step < 100; ++step) ASSERT_GT(training.step({1, 1, 1, 1})["train/gap"], 0.1);
  EXPECT_THAT(training.state("weight"), ElementsAre(DoubleNear(0.99, 1e-5)));
}

TEST_F(Recipes, DropoutIsNewForEachMicrobatchTheSameBackwardAndOffInEvaluation) {
  Training training(run_file(in_two + R"(
    (defvar model (sequential (linear 1 64 :init ones) (lambda (x) (dropout x 0.5))))
    (defun objective (y targets) (sum (* y targets))))") +
                        "(defvar eval-loader train-loader)",
                    "cpu");
  EXPECT_THAT(training.evaluate({1}, {1}), near({64, 1}));
  // The first record of each microbatch counts, by 1 and by 2: a bias tells which kept it.
  const double loss = training.step({1, 1, 1, 1}, {1, 0, 2, 0})["train/loss"];
  const Numbers bias = training.state("0.bias");
  EXPECT_THAT(std::set(bias.begin(), bias.end()), ElementsAre(-3, -2, -1, 0));
  EXPECT_EQ(loss, -std::accumulate(bias.begin(), bias.end(), 0.0));
}

TEST_F(Recipes, ADropoutRateMayFollowTheStep) {
  Training training(R"((defvar optimizer (sgd :lr 0))
    (defvar model
      (sequential (linear 1 64 :init ones) (lambda (x) (dropout x (/ (- (current-step) 1) 2)))))
    (defun objective (y targets) (max y)))");
  EXPECT_EQ(training.step()["train/loss"], 4);
  EXPECT_EQ(training.step()["train/loss"], 8);
}

TEST_F(Recipes, SchedulesLogTheRateThatTheyApply) {
  const std::map<std::string, Numbers> schedules{
      {"(cosine :peak 4 :floor 2 :warmup 2)", {2, 4, 3.5, 2.5, 2, 2}},
      {"(linear-decay :peak 4 :floor 1 :warmup 2)", {2, 4, 3, 2, 1, 1}},
      {"(linear-decay :peak 4 :steps 2)", {2, 0, 0}},
      {"(warmup-stable-decay :peak 4 :warmup 2 :decay 2)", {2, 4, 4, 2, 0, 0}},
      {"(warmup-stable-decay :peak 4)", {4, 4, 4, 4, 0, 0}},
      {"(warmup-stable-decay :peak 4 :decay 0)", {4, 4, 4, 4, 4, 0}},
      {"(warmup-stable-decay :peak 3 :warmup 2 :decay 9)", {1.5, 3, 2, 1, 0, 0}},
      {"(cosine :peak 5 :warmup 5)", {1, 2, 3, 4, 5, 0}},
      {"(cosine :peak 8 :warmup 8)", {1, 2, 3, 4, 5, 6}},
      {"(linear-decay :peak 4 :warmup (* 0.4 (total-steps)) :floor 1)", {2, 4, 3, 2, 1}}};
  for (const auto& [schedule, rates] : schedules) {
    Training training("(defvar optimizer (sgd :lr " + schedule + ")) (defrun :steps 5)");
    for (const double rate : rates) {
      const double before = training.state("bias")[0];
      EXPECT_NEAR(training.step()["train/lr"], rate, 1e-5) << schedule;
      EXPECT_NEAR(before - training.state("bias")[0], rate, 1e-5) << schedule;
    }
  }
}

TEST_F(Recipes, ARateThatIsNegativeOrNotFiniteChangesNothing) {
  for (const std::string rate : {"(- 0 step)", "(/ 1.0 (- step 1))", "(sqrt (- 0 step))"}) {
    Training training("(defvar optimizer (sgd :lr (lambda (step) " + rate + ")))", "cpu");
    training.step();
    EXPECT_EQ(training.fault, "the learning rate is negative or not finite");
    EXPECT_THAT(training.state("weight"), ElementsAre(1));
  }
}

// One program stores the tensor, and another reads rows on both sides of element 2^31.
TEST(LargeTensors, IndexPastTwoToThe31) {
  const int64_t rows = (1 << 15) + 2;
  const int64_t columns = 1 << 16;
  const Type table(SX_U8, {rows, columns});
  ir::Builder builder;
  const Id numbers = builder.pointwise(
      SX_MOD, {builder.iota({SX_I32, {rows, 1}}), builder.full({SX_I32, {rows, 1}}, 251)});
  const Id filled = builder.broadcast(builder.cast(numbers, SX_U8), table.shape());
  const Id stored = builder.input(table);
  const Id ids = builder.integers({SX_I32, {3}}, {1, rows - 3, rows - 1});
  const Id gathered = builder.slice(builder.gather(stored, ids), {0, columns - 1}, {3, 1});
  const Id sliced = builder.slice(stored, {rows - 1, 7}, {1, 1});

  host::Device device(find_backend("cpu"), {.threads = 2});
  const host::Executable fill = device.compile(builder.extract({}, {filled}));
  const host::Executable read = device.compile(builder.extract({stored}, {gathered, sliced}));
  const host::Buffer large = device.allocate(size_t(table.bytes()));
  const std::array results{device.allocate(3), device.allocate(1)};
  device.execute(fill, {}, {large.get()});
  device.execute(read, {large.get()}, {results[0].get(), results[1].get()});
  std::array<uint8_t, 4> values{};
  device.download(values.data(), results[0], 3);
  device.download(&values[3], results[1], 1);
  EXPECT_THAT(values, ElementsAre(1, (rows - 3) % 251, (rows - 1) % 251, (rows - 1) % 251));
}

}  // namespace
}  // namespace sx::test
