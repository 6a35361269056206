// The loader forms, from a run file to its results.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Forms : public InScratchFolder {
 protected:
  static Ended run(const std::string& text,
                   const std::string& command = "run --device interp --out out") {
    write_file("run.sx", R"((require "sexpgpu/nn") (require "sexpgpu/optim"))" + text);
    return sexpgpu(command + " run.sx");
  }

  // Its metric `x` is the mean of the field :x.
  static inline const std::string averaging = R"(
    (defun prepare (batch) (list :inputs (ones [1 1]) :targets (cast (field batch :x) :f32)))
    (defvar model (linear 1 1))
    (defun objective (y x) (list :loss (mean y) :x x))
    (defvar optimizer (sgd :lr (lambda (step) (/ (cast step :f32) (total-steps))))))";
};

TEST_F(Forms, ALabelOutsideTheClassesIsTracedToItsFileOnEveryDevice) {
  write_file("images-ubyte", "\0\0\x08\2\0\0\0\3\0\0\0\1\7\7\7"s);
  for (const int64_t label : {int64_t{3}, int64_t{-1}, (int64_t{1} << 32) + 1}) {
    write_file("labels.jsonl", "{\"y\": 0}\n{\"y\": " + std::to_string(label) + "}\n{\"y\": 2}");
    for (const std::string device : {"interp", "cpu"}) {
      const Ended ended = run(R"(
        (defvar train-loader
          (loader :sources [(columns "image" (files "images-ubyte") "label" (files "labels.jsonl"))]
                  :fields [(field :image :dtype :f32 :shape [1]) (field :label :dtype :i64)]
                  :batch-size 3 :shuffle true))
        (defun prepare (batch) (list :inputs (field batch :image) :targets (field batch :label)))
        (defvar model (linear 1 3))
        (defun objective (logits labels) (cross-entropy logits labels))
        (defvar optimizer (sgd :lr 1))
        (defrun :steps 1))",
                              "run --out none --device " + device);
      EXPECT_EQ(ended.status, 1);
      EXPECT_THAT(ended.err, testing::ContainsRegex(
                                 "labels.jsonl, line 2: .*: " + std::to_string(label) + "\n"));
    }
  }
}

TEST_F(Forms, EvaluationReadsEachPartOfAMixtureOnce) {
  write_file("a.txt", "\1\1\1\1\1\1\1\1");
  write_file("b.jsonl", "{\"x\": 9}\n{\"x\": 9}");
  const Ended ended = run(averaging + R"(
    (defvar train-loader
      (loader :sources [(mixture 1 (take (files "a.txt") 6) 0 (files "absent.txt") 3 (files "b.jsonl"))]
              :fields [(field :x :dtype :u8)] :batch-size 4 :infinite true))
    (defvar eval-loader train-loader)
    (defrun :steps 2))");
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(metric("out/metrics.jsonl", "train/x"), ElementsAre(7, 7));
  EXPECT_THAT(metric("out/metrics.jsonl", "eval/x"), ElementsAre(3));
}

TEST_F(Forms, PairsAndPaddedTextReachTheModel) {
  write_file("a.jsonl", "{\"q\": \"a\", \"a\": \"e\"}");
  const Ended ended = run(averaging + R"(
    (defvar tokenizer (byte-tokenizer))
    (defvar train-loader
      (loader :sources [(pairs (files "a.jsonl") :prompt "q" :completion "a" :tokenizer tokenizer :size 4)]
              :fields [(field :x :from "labels" :dtype :i32 :shape [4])] :batch-size 1))
    (defvar eval-loader
      (loader :sources [(files "a.jsonl" :tokenizer tokenizer)]
              :fields [(field :x :from "q" :dtype :i32 :shape [2] :pad 3 :truncate true)] :batch-size 1))
    (defrun :steps 1))");
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(metric("out/metrics.jsonl", "train/x"), ElementsAre((-100 + 'e' + 0 - 100) / 4.0));
  EXPECT_THAT(metric("out/metrics.jsonl", "eval/x"), ElementsAre(('a' + 3) / 2));
}

TEST_F(Forms, EpochsBecomeStepsOnceTheDataIsCounted) {
  const std::string text = averaging + R"(
    (defvar epochs 3)
    (defvar train-loader
      (loader :sources [(files "a.jsonl")] :fields [(field :x :dtype :u8)] :batch-size 1))
    (defrun :epochs epochs :microbatches 2))";
  EXPECT_THAT(run(text, "check").out, testing::EndsWith(", 3 epochs\n"));
  EXPECT_THAT(run(text, "explain").out, HasSubstr("one step of 3 epochs"));

  write_file("a.jsonl", "{\"x\": 0}\n{\"x\": 2}\n{\"x\": 4}");
  const Ended ended = run(text);
  ASSERT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(metric("out/metrics.jsonl", "train/x"), ElementsAre(1, 2, 3, 1));
  EXPECT_THAT(metric("out/metrics.jsonl", "train/lr"), ElementsAre(0.25, 0.5, 0.75, 1));
  EXPECT_THAT(run(text, "run --out none --set epochs=0.5").err,
              HasSubstr(":epochs 0.5 of 3 records is less than one step of 2"));
}

TEST_F(Forms, TestAndSampleCountEpochsOnlyIfTheModelReadsTheStep) {
  // The likeliest byte is `id`.
  const auto predicting = [](const std::string& id) {
    return R"(
      (defvar total (total-steps))
      (defun reader (file)
        (loader :sources [(windows (files file) :size 2)] :batch-size 1
                :fields [(field :x :dtype :i32 :shape [2])]))
      (defvar train-loader (reader "train.txt"))
      (defvar eval-loader (reader "eval.txt"))
      (defun prepare (batch) (list :inputs (field batch :x) :targets (field batch :x)))
      (deflayer guess () ((table (embedding 256 256)))
        (lambda (ids) (- (* 0 (table ids)) (abs (- (arange 256) )" +
           id + R"()))))
      (defvar model (guess))
      (defun objective (y x) (list :loss (mean y) :id (cast (argmax y -1) :f32)))
      (defvar optimizer (sgd :lr (cosine :peak 1 :warmup (* 0.1 total))))
      (defrun :epochs 1))";
  };
  const std::string flags = " --device interp --weights out/model.safetensors";
  const auto expect_a = [&](const std::string& id) {
    EXPECT_THAT(run(predicting(id), "test" + flags).out, HasSubstr("eval/id 65.0")) << id;
    EXPECT_EQ(run(predicting(id), "sample --tokens 1 --temperature 0" + flags).out, "A\n") << id;
  };
  write_file("train.txt", std::string(66, 'x'));
  write_file("eval.txt", "xy");
  ASSERT_EQ(run(predicting("65"), "run --device interp --out out --steps 1").status, 0);
  std::string weights = read_file("out/model.safetensors");  // which then do not say their step
  write_file("out/model.safetensors", weights.replace(weights.find("step"), 4, "note"));
  for (const char* id : {"(total-steps)", "total", "(current-step)"}) expect_a(id);
  fs::remove("train.txt");
  expect_a("65");
}

}  // namespace
}  // namespace sx::test
