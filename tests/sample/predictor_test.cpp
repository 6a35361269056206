#include "core/sample/predictor.hpp"

#include "core/sample/cache.hpp"
#include "core/sample/choose.hpp"
#include "tests/experiment/training.hpp"

namespace sx::test {
namespace {

constexpr int64_t context = 14, vocab = 7;

const std::string on_tokens = R"(
  (defvar train-loader (loader :sources [(files ["a.jsonl"])] :batch-size 2
                               :fields [(field :ids :dtype :i32 :shape [14])]))
  (defun prepare (batch) (list :inputs (field batch :ids) :targets (field batch :ids)))
  (defun objective (y targets) (mean y))
  (defun around (mix) (sequential (embedding 7 4) mix (linear 4 7)))
  (defun attending (&rest options)
    (around (lambda (x) (let ((h (reshape x [(shape x 0) -1 2 2])))
                          (reshape (apply attention h (tanh h) h options) (shape x)))))))";

// The whole model's logits after the last token, on the reference back end.
Numbers reference(const ir::Graph& model, Arrays inputs, std::span<const int32_t> tokens) {
  const auto seen = tokens.last(std::min<size_t>(tokens.size(), context));
  const bool predicts_once = type_at(*model, model->outputs[0]).rank == 2;
  Numbers ids(seen.begin(), seen.end());
  ids.insert(predicts_once ? ids.begin() : ids.end(), context - seen.size(), 0);
  inputs.push_back(make_array({SX_I32, {1, context}}, ids));
  const Numbers all = Runner("interp", model).run(inputs)[0].values();
  const auto first = all.begin() + (predicts_once ? 0 : (std::ssize(seen) - 1) * vocab);
  return {first, first + vocab};
}

// From a prompt that is long enough to be fed at once, to past the end of the context.
void expect_predictions(const std::string& model_text, bool has_cache, const std::string& backend) {
  SCOPED_TRACE(model_text + " on " + backend);
  Experiment experiment = load(on_tokens + "(defvar model " + model_text + ")");
  const ir::Graph model = experiment.link_language_model({}, context);
  host::Device device(find_backend(backend), {});
  const weights::States states(device, experiment.parameters());
  Arrays weights;
  int64_t drawn = 0;
  for (const experiment::State& state : states.list) {
    std::vector<float> values(size_t(state.type.count()));
    for (float& value : values) value = float(random_bits(1, drawn++) % 2001 - 1000) / 1500;
    device.upload(states.buffers[weights.size()], values.data(), size_t(state.type.bytes()));
    weights.push_back(make_array(state.type, {values.begin(), values.end()}));
  }

  sample::Predictor predictor(model, states, 0);
  EXPECT_EQ(predictor.has_cache(), has_cache);
  const std::vector<int32_t> text{3, 1, 4, 1, 5, 6, 2, 6, 5, 3, 5, 6, 2, 4, 1, 3};
  for (size_t count = 10; count <= text.size(); ++count) {
    const auto tokens = std::span(text).first(count);
    const std::span<const float> logits = predictor.predict(tokens);
    EXPECT_THAT(Numbers(logits.begin(), logits.end()),
                Pointwise(DoubleNear(1e-4), reference(model, weights, tokens)))
        << count;
  }
}

class Predictors : public InScratchFolder {};

TEST_F(Predictors, ACacheChangesNoLogit) {
  for (const std::string model :
       {"(gpt :vocab 7 :layers 2 :dim 4 :heads 2 :dropout 0.5)",
        "(gpt2 :vocab 7 :layers 2 :dim 14 :heads 2 :context 14)",
        "(attending :mask (= (mod (maximum (- (iota [14 1]) (iota [1 14])) -1) 2) 0))",
        "(around (lambda (x) (cumsum x 1)))", "(around relu)",
        "(progn (defop twice (x) (* 2 x)) (around twice))"}) {
    expect_predictions(model, true, "interp");
  }
  expect_predictions(
      "(llama :vocab 7 :layers 2 :dim 8 :heads 4 :kv-heads 2 :hidden 6 :window 5 :end-of-text 6)",
      true, "cpu");
}

TEST_F(Predictors, OtherModelsRecomputeTheirWindow) {
  for (const std::string model :
       {"(attending)", "(attending :window 2)", "(around (lambda (x) (flip x 1)))",
        "(around (lambda (x) (- x (mean x 1 :keepdims true))))",
        "(around (lambda (x) (+ x (slice (pad x 1 1 0) 1 0 14))))",
        "(sequential (embedding 7 2) flatten (linear 28 7))"}) {
    expect_predictions(model, false, "interp");
  }
}

TEST_F(Predictors, SharedHeadsAreCachedOnce) {
  Experiment experiment =
      load(on_tokens + "(defvar model (llama :vocab 7 :layers 1 :dim 8 :heads 4 :kv-heads 1))");
  const auto cached = sample::derive_cache(*experiment.link_language_model({}, 9), 1, true).value();
  ASSERT_EQ(cached.caches.size(), 2);
  for (const Type& cache : cached.caches) EXPECT_EQ(cache.count(), 9 * 2);
}

Numbers shares(const std::vector<float>& logits, const sample::Choice& choice) {
  constexpr int draws = 20000;
  Numbers counts(logits.size());
  for (int draw = 0; draw < draws; ++draw) counts.at(choose(logits, choice, draw)) += 1.0 / draws;
  return counts;
}

TEST(Choices, FollowTheTemperatureAndTopK) {
  const std::vector<float> logits{0, std::log(3.0F), -INFINITY, std::log(4.0F)};
  const auto about = [](const Numbers& expected) { return Pointwise(DoubleNear(0.012), expected); };
  EXPECT_THAT(shares(logits, {}), about({0.125, 0.375, 0, 0.5}));
  EXPECT_THAT(shares(logits, {.temperature = 0.5}), about({1 / 26.0, 9 / 26.0, 0, 16 / 26.0}));
  EXPECT_THAT(shares(logits, {.top_k = 2}), about({0, 3 / 7.0, 0, 4 / 7.0}));
  EXPECT_THAT(shares(logits, {.temperature = 1e-300}), near({0, 0, 0, 1}));
  EXPECT_THAT(shares({1, 2, 2}, {.temperature = 0}), near({0, 1, 0}));
  EXPECT_EQ(failure_of([] { shares({1, NAN}, {}); }), "the model's logits are not finite");
}

}  // namespace
}  // namespace sx::test
