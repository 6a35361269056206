// A run's own weights and PyTorch's, wherever they are used.
#include "support/safetensors.hpp"
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;

class Stored : public InScratchFolder {
 protected:
  Stored() { write_file("text.txt", "The quick brown fox"); }

  static void define(const std::string& model, const std::string& settings = "",
                     const std::string& heads = "2") {
    write_file("run.sx", R"((require "sexpgpu/nn") (require "sexpgpu/optim")
      (defvar data "text.txt") (defvar time 4) (defvar batch 1) (defvar drop 0) (defvar rate 0.1)
      (defvar steps 1) (defvar warmup 0) (defvar seed 3) (defvar heads )" +
                             heads + R"()
      (when (> warmup steps) (error "the warmup is too long"))
      (defvar train-loader
        (loader :sources [(windows (files [data]) :size (+ time 1))] :batch-size batch
                :fields [(field :ids :dtype :i32 :shape [(+ time 1)])] :infinite true))
      (defvar eval-loader train-loader)
      (defun prepare (b) (list :inputs (slice (field b :ids) 1 0 time)
                               :targets (slice (field b :ids) 1 1)))
      (defvar objective cross-entropy)
      (defvar optimizer (sgd :lr rate))
      (defun table () (sequential (embedding 128 2) (linear 2 128)))
      (defun small () (llama :vocab 128 :layers 1 :dim 8 :heads heads :hidden 4 :context time))
      (defun pair (a b) (make-layer 'pair [:a a :b b] (lambda (x) (+ (a x) (b x)))))
      (defvar model )" + model +
                             ") (defrun :steps steps :seed seed " + settings + ")");
  }

  static Ended on(const std::string& command, const std::string& flags) {
    return sexpgpu(command + " run.sx " + flags + (command == "export" ? "" : " --device interp"));
  }

  // The value of a parameter of the model, such as "[:a 0 :weight]".
  static Ended value_at(const std::string& path, const std::string& flags = "") {
    return on("eval", flags + " -e '(reduce part (append [model] " + path + "))'");
  }

  static support::Metadata metadata_in(const fs::path& path) {
    support::Metadata metadata;
    support::parse_safetensors(read_file(path), &metadata);
    return metadata;
  }

  // For (sequential (embedding 128 1)), with each element at `value`.
  static void write_embedding(const std::string& prefix, float value) {
    write_file("w",
               support::safetensors_header({{prefix + "0.weight", {SX_F32, {128, 1}}},
                                            {prefix + "1.num_batches_tracked", {SX_I64, {}}}}) +
                   bytes_of(std::vector<float>(128, value)) + bytes_of<int64_t>({7}));
  }

  const std::string weights_ = "--weights out/model.safetensors ";
};

TEST_F(Stored, AForgottenSettingOfTheModelIsNamed) {
  define("(small)");
  ASSERT_EQ(on("run", "--out out --set heads=4 --set rate=0.2").status, 0);
  for (const auto& [command, flags] : {std::pair{"test", ""},
                                       {"sample", "--tokens 1"},
                                       {"export", "-o exported"},
                                       {"eval", "-e 1"},
                                       {"run", "--out none"}}) {
    const Ended refused = on(command, weights_ + flags);
    EXPECT_EQ(refused.status, 1) << command;
    EXPECT_THAT(refused.err, HasSubstr("was trained with --set heads=4, which changes"));
    EXPECT_EQ(on(command, weights_ + flags + " --set heads=4").status, 0) << command;
  }
  EXPECT_THAT(on("test", "--weights out/checkpoint-00000001.safetensors").err,
              HasSubstr("--set heads=4"));
  EXPECT_EQ(on("test", weights_ + "--set heads=2").status, 0);
  define("(small)", "", "(* 2 2)");
  EXPECT_EQ(on("test", weights_).status, 0);
}

TEST_F(Stored, OtherSettingsLeaveNoMark) {
  define("(sequential (small) (lambda (x) (dropout x drop)))");
  const std::string others =
      " --set data=./text.txt --set time=6 --set batch=2 --set drop=0.5 --set rate=0.2"
      " --set steps=3 --set warmup=2";
  ASSERT_EQ(on("run", "--out out" + others).status, 0);
  support::Metadata expected{{"format", "pt"}, {"step", "3"}};
  EXPECT_EQ(metadata_in("out/model.safetensors"), expected);
  ASSERT_EQ(on("run", "--out more --set heads=4" + others).status, 0);
  expected["set:heads"] = "4";
  EXPECT_EQ(metadata_in("more/model.safetensors"), expected);
}

TEST_F(Stored, TheSeedAndAPartNeedNoSetting) {
  define("(sequential (small) (lambda (x) (+ x (normal (shape x)))))");
  ASSERT_EQ(on("run", "--out out --set seed=1 --set heads=4").status, 0);
  EXPECT_FALSE(metadata_in("out/model.safetensors").contains("set:seed"));
  define("(sequential (sequential (small)))");
  EXPECT_EQ(on("test", weights_).status, 0);
}

TEST_F(Stored, ASettingInAFileIsNeverEvaluated) {
  define("(sequential (embedding 128 1))");
  write_file("w", support::safetensors_header({{"0.weight", {SX_F32, {128, 1}}}},
                                              {{"set:heads", "(+ 1 1)"}}) +
                      bytes_of(std::vector<float>(128)));
  EXPECT_THAT(on("eval", "--weights w").err, HasSubstr("trained with --set heads=(+ 1 1),"));
}

TEST_F(Stored, EvalHasTheWeightsThatARunStartsOrEndsWith) {
  define("(table)");
  EXPECT_EQ(on("eval", "").out, "defrun\n");
  ASSERT_EQ(on("run", "--out still --set rate=0").status, 0);
  const std::string first = value_at("[1 :weight]").out;
  EXPECT_THAT(first, HasSubstr("f32[128 2] [["));
  EXPECT_EQ(value_at("[1 :weight]", "--weights still/model.safetensors").out, first);

  ASSERT_EQ(on("run", "--out out --set steps=2 --set time=18").status, 0);
  const std::string trained = value_at("[1 :weight]", weights_).out;
  EXPECT_NE(trained, first);
  write_file("typed", R"((current-step)
    (gather (part (part model 1) :bias) (tensor 200))
    (defvar ids (reshape (tensor [84 104 101 32 113 117 105 99 107 32 98 114 111 119 110 32 102 111
                                  120]) [1 19]))
    (cross-entropy (model (slice ids 1 0 18)) (slice ids 1 1)))");
  const std::string answers = sexpgpu("repl run.sx <typed " + weights_).out;
  ASSERT_THAT(answers, testing::StartsWith("i64[] 2\nids\nf32[] "));
  EXPECT_NEAR(std::stod(answers.substr(answers.rfind(' '))),
              metric("out/metrics.jsonl", "eval/loss").at(0), 1e-5);

  define("(table)", R"(:weights "out/model.safetensors")");
  EXPECT_EQ(value_at("[1 :weight]").out, trained);
  fs::remove_all("out");
  EXPECT_EQ(on("eval", "-e '(ones [1])'").out, "f32[1] [1]\n");
  EXPECT_EQ(value_at("[1 :weight]").status, 1);
}

TEST_F(Stored, AModelLoadsIntoTheOnePartThatItFits) {
  define("(table)");
  ASSERT_EQ(on("run", "--out out").status, 0);
  const std::string trained = value_at("[1 :bias]", weights_).out;
  const auto starting = [](const std::string& model, const std::string& partial) {
    define(model, R"(:weights "out/model.safetensors" :partial )" + partial);
    return on("run", "--out none").err;
  };
  EXPECT_THAT(starting("(sequential (table) (linear 128 128))", R"(["1"])"),
              HasSubstr("model.safetensors:\n  1.weight starts anew\n  1.bias starts anew\n"));
  EXPECT_EQ(value_at("[0 1 :bias]").out, trained);

  EXPECT_THAT(
      starting("(pair (table) (table))", "true"),
      EndsWith("fits several parts of the model; name all but one in :partial:\n  a\n  b\n"));
  EXPECT_THAT(starting("(pair (table) (table))", R"(["a"])"), HasSubstr("loaded part of"));
  EXPECT_EQ(value_at("[:b 1 :bias]").out, trained);
  EXPECT_NE(value_at("[:a 1 :bias]").out, trained);

  const std::string wider = "(sequential (embedding 128 3) (linear 3 128))";
  EXPECT_THAT(starting("(pair " + wider + " (table))", "true"), HasSubstr("a.0.weight is missing"));
  EXPECT_EQ(value_at("[:b 1 :bias]").out, trained);
  // Its head has the file's names, but what fits the whole model stays there.
  starting("(sequential (embedding 128 2) (sequential (linear 2 2) (linear 2 128)))", "true");
  EXPECT_NE(value_at("[1 1 :bias]").out, trained);
  EXPECT_THAT(starting("(sequential " + wider + ")", "nil"),
              HasSubstr("0.0.weight is [128 2], but the model's is [128 3]"));
}

TEST_F(Stored, PyTorchsAdditionsArePassedOver) {
  define("(sequential (embedding 128 1))");
  for (const char* prefix :
       {"", "_orig_mod.", "module.", "module._orig_mod.", "_orig_mod.module."}) {
    write_embedding(prefix, 5);
    EXPECT_EQ(on("eval", "--weights w -e '(model (tensor [9]))'").out, "f32[1 1] [[5]]\n")
        << prefix;
  }
}

TEST_F(Stored, NanAndPicklesAreRefused) {
  define("(sequential (embedding 128 1) (lambda (x) (* x (arange 128))))");
  write_embedding("", NAN);
  write_file("zipped.pt", "PK\3\4" + std::string(26, '\0') + "w/data.pkl");
  write_file("bare.pt", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20");
  for (const auto& [command, flags] : {std::pair{"test", ""}, {"run", " --out none"}}) {
    EXPECT_EQ(on(command, std::string("--weights w") + flags).err,
              "error: w: 0.weight holds nan\n");
  }
  for (const std::string name : {"zipped.pt", "bare.pt"}) {
    EXPECT_THAT(on("test", "--weights " + name).err,
                AllOf(HasSubstr(name + ": a PyTorch pickle"), HasSubstr("save_file")));
  }
}

TEST_F(Stored, AnEmptyPromptIsNone) {
  define("(table)");
  ASSERT_EQ(on("run", "--out out").status, 0);
  const Ended empty = on("sample", weights_ + "--prompt '' --tokens 3");
  EXPECT_EQ(empty.status, 0);
  EXPECT_EQ(empty.out, on("sample", weights_ + "--tokens 3").out);
}

}  // namespace
}  // namespace sx::test
