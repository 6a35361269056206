// Weights in and out, and `sample`, through the executable. make_models.py writes the two models.
#include <sstream>

#include "support/safetensors.hpp"
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Ne;

const std::string prompt = "The quick brown fox";
const std::string gpt2 = "(gpt2 :vocab 128 :layers 2 :dim 8 :heads 2 :context 32)";
const std::string llama =
    "(llama :vocab 128 :layers 2 :dim 16 :heads 4 :kv-heads 2 :hidden 24 :base 500 :context 32)";

class Published : public InScratchFolder {
 protected:
  Published() {
    for (const std::string name : {"gpt2", "llama"}) {
      fs::copy(SEXPGPU_SOURCE_FOLDER "/tests/sample/" + name, name);
    }
    write_file("text.txt", prompt);
  }

  static void define(const std::string& model, const std::string& settings = "") {
    write_file("run.sx", R"((require "sexpgpu/nn") (require "sexpgpu/optim")
      (defvar train-loader (loader :sources [(windows (files ["text.txt"]) :size 19)] :batch-size 1
                                   :fields [(field :ids :dtype :i32 :shape [19])] :infinite true))
      (defvar eval-loader train-loader)
      (defun prepare (batch)
        (let ((ids (field batch :ids))) (list :inputs (slice ids 1 0 18) :targets (slice ids 1 1))))
      (defvar objective cross-entropy)
      (defvar rate 0.0)
      (defvar optimizer (sgd :lr rate))
      (defvar model )" + model +
                             ") (defrun :steps 1 " + settings + ")");
  }

  static Ended on_interp(const std::string& arguments) {
    return sexpgpu(arguments + " --device interp");
  }

  // Each tensor's elements, by its name without "transformer.".
  static std::map<std::string, std::string> tensors(const fs::path& path) {
    const std::string file = read_file(path);
    std::map<std::string, std::string> found;
    for (const auto& [name, array] : support::parse_safetensors(file)) {
      found[name.substr(name.starts_with("transformer.") ? name.find('.') + 1 : 0)] = {
          static_cast<const char*>(array.elements),
          size_t(product(shape_of(array)) * size_of(array.storage))};
    }
    return found;
  }

  // Copies gpt2's weights to more.safetensors, with one more tensor.
  static void add_tensor(const std::string& name, const Shape& shape, const std::string& elements) {
    const std::string file = read_file("gpt2/model.safetensors");
    auto stored = tensors("gpt2/model.safetensors");
    std::vector<std::pair<std::string, Type>> header{{name, {SX_F32, shape}}};
    std::string data = elements;
    for (const auto& [prefixed, array] : support::parse_safetensors(file)) {
      header.emplace_back(prefixed.substr(prefixed.find('.') + 1), Type(SX_F32, shape_of(array)));
      data += stored[header.back().first];
    }
    write_file("more.safetensors", support::safetensors_header(header) + data);
  }
};

TEST_F(Published, SamplingIsAtTheStepThatSavedTheWeights) {
  define(R"((sequential (embedding 256 256)
                        (lambda (x) (+ x (* 100 (= (arange 256) (+ 64 (current-step))))))))");
  on_interp("run run.sx --out out --extend --steps 3");
  EXPECT_EQ(on_interp("sample run.sx --weights out/model.safetensors --tokens 2").out, "CC\n");
}

TEST_F(Published, LossAndGreedyTextAreThoseOfTransformers) {
  for (const auto& [name, model] : {std::pair{"gpt2", gpt2}, {"llama", llama}}) {
    define(model);
    std::istringstream expected(read_file(fs::path(name) / "expected.txt"));
    double loss = 0;
    expected >> loss;
    std::string text = prompt;
    for (int id = 0; expected >> id && id != 0;) text += char(id);

    const std::string weights = std::string(" run.sx --weights ") + name + "/model.safetensors";
    const Ended tested = on_interp("test" + weights);
    ASSERT_THAT(tested.out, HasSubstr("eval/loss ")) << tested.err;
    EXPECT_NEAR(std::stod(tested.out.substr(tested.out.find(' '))), loss, 2e-5);
    const Ended sampled =
        sexpgpu("sample" + weights + " --temperature 0 --tokens 12 --prompt '" + prompt + "'");
    EXPECT_EQ(sampled.out, text + '\n');
    EXPECT_THAT(sampled.err, HasSubstr("with a key-value cache"));
  }
}

TEST_F(Published, AnExportHasTheTensorsThatCameIn) {
  define(gpt2, R"(:weights "gpt2/model.safetensors")");
  ASSERT_EQ(on_interp("run run.sx --out run").status, 0);
  const std::string command = "export run.sx --weights run/model.safetensors -o ";
  ASSERT_EQ(sexpgpu(command + "out").status, 0);
  EXPECT_EQ(tensors("out/model.safetensors"), tensors("gpt2/model.safetensors"));
  EXPECT_THAT(read_file("out/config.json"),
              AllOf(HasSubstr(R"("n_head": 2,)"), HasSubstr(R"(["GPT2LMHeadModel"])")));
  EXPECT_EQ(on_interp("test run.sx --weights out/model.safetensors").status, 0);
  EXPECT_THAT(sexpgpu(command + "run").err, HasSubstr("already exists"));
}

TEST_F(Published, AnExportedConfigIsJsonWhateverItsSettings) {
  const auto exported = [](const std::string& config) {
    define("(let ((table (embedding 256 256)) (format (hugging-face [] :config " + config +
           "))) (make-layer 'mine [:table table :format format] table))");
    return sexpgpu("export run.sx --weights run/model.safetensors -o out");
  };
  define("(let ((table (embedding 256 256))) (make-layer 'mine [:table table] table))");
  ASSERT_EQ(on_interp("run run.sx --out run").status, 0);
  EXPECT_THAT(exported("[:act :gelu]").err, HasSubstr("a setting in config.json must be a string"));
  ASSERT_EQ(exported(R"([:a\b ["x\"\\\n)"
                     "\x01"
                     R"(" 1e-5]])")
                .err,
            "");
  EXPECT_THAT(read_file("out/config.json"), HasSubstr(R"("a\\b": ["x\"\\\n\u0001",1e-05])"));
}

TEST_F(Published, ADamagedConfigSaysWhere) {
  define(gpt2);
  write_file("gpt2/config.json", "{\n  \"n_head\": 2,\n}");
  EXPECT_THAT(on_interp("test run.sx --weights gpt2/model.safetensors").err,
              HasSubstr("gpt2/config.json: parse error at line 3, column 1: "));
}

TEST_F(Published, ATiedHeadStaysOneParameterAfterLoading) {
  define(gpt2);
  const std::string embedding = tensors("gpt2/model.safetensors")["wte.weight"];
  add_tensor("lm_head.weight", {128, 8}, embedding);
  const std::string train = "run run.sx --set rate=0.1 --weights ";
  ASSERT_EQ(on_interp(train + "more.safetensors --out two").status, 0);
  ASSERT_EQ(on_interp(train + "gpt2/model.safetensors --out one").status, 0);
  EXPECT_EQ(tensors("two/model.safetensors"), tensors("one/model.safetensors"));
  EXPECT_NE(tensors("two/model.safetensors")["embed.weight"], embedding);

  add_tensor("lm_head.weight", {128, 8}, std::string(embedding.size(), '\0'));
  EXPECT_THAT(on_interp(train + "more.safetensors").err,
              HasSubstr("differ, but the model ties them"));
}

TEST_F(Published, ACheckpointServesAsWeightsUnlessItIsDamaged) {
  define(llama);
  ASSERT_EQ(on_interp("run run.sx --set 'optimizer=(adam)' --out run").status, 0);
  const std::string expected = on_interp("test run.sx --weights run/model.safetensors").out;
  const std::string path = "run/" + *names_in("run").lower_bound("checkpoint");
  EXPECT_EQ(on_interp("test run.sx --weights " + path).out, expected);
  std::string bytes = read_file(path);
  bytes[bytes.size() / 2] ^= 1;
  write_file(path, bytes);
  EXPECT_THAT(on_interp("test run.sx --weights " + path).err, HasSubstr("checksum does not match"));
}

TEST_F(Published, BuffersArePassedOverAndOtherDifferencesAreNamed) {
  define(gpt2);
  add_tensor("h.0.attn.bias", {1}, "0000");
  EXPECT_EQ(on_interp("test run.sx --weights more.safetensors").status, 0);
  add_tensor("score.weight", {1}, "0000");
  EXPECT_THAT(on_interp("test run.sx --weights more.safetensors").err,
              HasSubstr("score.weight is not in the model"));
  define("(gpt2 :vocab 128 :layers 2 :dim 8 :heads 4 :context 32)");
  EXPECT_THAT(on_interp("test run.sx --weights gpt2/model.safetensors").err,
              HasSubstr("n_head is 2, but the model's is 4"));
  define("(llama :vocab 128 :layers 2 :dim 16 :heads 4 :kv-heads 2 :hidden 24)");
  EXPECT_THAT(on_interp("test run.sx --weights llama/model.safetensors").err,
              HasSubstr("rope_theta is 500.0, but the model's is 10000.0"));
}

TEST_F(Published, APartialLoadIsForStartingOnly) {
  const std::string headed = "(sequential " + gpt2 + " (linear 128 128 :init ones))";
  const std::string run = "run run.sx --weights gpt2/model.safetensors --out ";
  define(headed);
  EXPECT_THAT(on_interp(run + "none").err, HasSubstr("1.weight is missing"));
  define(headed, R"(:partial ["1" "0.nrom"])");
  EXPECT_THAT(on_interp(run + "none").err, HasSubstr("did you mean `0.norm`?"));

  const auto published = tensors("gpt2/model.safetensors");
  define(headed, R"(:partial ["1" "0.norm"])");
  EXPECT_THAT(on_interp(run + "named").err, HasSubstr("0.norm.weight starts anew"));
  auto saved = tensors("named/model.safetensors");
  EXPECT_EQ(saved["0.embed.weight"], published.at("wte.weight"));
  EXPECT_EQ(saved["0.norm.weight"], bytes_of(std::vector<float>(8, 1)));

  define(headed, ":partial true");
  EXPECT_THAT(on_interp(run + "fitting").err, HasSubstr("1.weight is missing"));
  saved = tensors("fitting/model.safetensors");
  EXPECT_EQ(saved["0.norm.weight"], published.at("ln_f.weight"));
  EXPECT_EQ(saved["1.weight"], bytes_of(std::vector<float>(size_t{128} * 128, 1)));
  EXPECT_EQ(on_interp("run run.sx --weights llama/model.safetensors --out none").status, 1);
  for (const std::string command : {"test", "sample"}) {
    EXPECT_EQ(on_interp(command + " run.sx --weights gpt2/model.safetensors").status, 1);
  }
}

// After "a" comes "b" or "c", after "b" comes "a", and after "c" the end of text. Ids from 256 on
// stand for no text, and are by far the likeliest.
TEST_F(Published, SamplingIsSeededStopsAtTheEndAndYieldsNoPadding) {
  define(R"((embedding 260 260 :init (lambda (shape)
    (let ((from (iota [260 1])) (to (iota [1 260])))
      (+ (* 99 (>= to 256)) (* 53 (= from 97) (= to 98)) (* 50 (= from 97) (= to 99))
         (* 50 (= from 98) (= to 97)) (* 50 (= from 99) (= to 0)))))))");
  ASSERT_EQ(on_interp("run run.sx --out run").status, 0);
  const std::string sample = "sample run.sx --weights run/model.safetensors --prompt a ";
  const std::string text = on_interp(sample + "--seed 3").out;
  EXPECT_THAT(text, testing::MatchesRegex("(ab)*ac\n"));
  EXPECT_EQ(on_interp(sample + "--seed 3").out, text);
  EXPECT_THAT(on_interp(sample + "--seed 4").out, Ne(text));
  EXPECT_EQ(on_interp(sample + "--top-k 1 --tokens 5").out, "ababab\n");
  EXPECT_EQ(on_interp(sample + "--temperature -1").status, 2);
}

}  // namespace
}  // namespace sx::test
