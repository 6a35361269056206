#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "core/base/clock.hpp"
#include "core/base/error.hpp"
#include "core/cli/common_flags.hpp"
#include "core/data/tokenizer.hpp"
#include "core/report/kernels.hpp"
#include "core/sample/choose.hpp"
#include "core/sample/predictor.hpp"
#include "core/train/memory.hpp"

namespace sx::cli {
namespace {

constexpr int64_t default_tokens = 200;
constexpr int64_t most_tokens = int64_t{1} << 30;

// Lengths are multiples of this, so that similar requests share compiled kernels.
constexpr int64_t length_step = 64;

double read_temperature(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0) {
    throw UsageError(fmt::format("--temperature takes a number of at least 0, not `{}`", text));
  }
  return value;
}

class Sample : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    device_.declare(flags);
    flags.required("--weights", weights_, "FILE", "The trained weights, as safetensors");
    flags.custom(
        "--prompt", [this](const std::string& text) { prompt_ = text; }, "TEXT",
        "The text to continue; default: start a new one");
    flags.count("--tokens", tokens_, 1, most_tokens, "Stop after N tokens; default: 200");
    flags.custom(
        "--temperature",
        [this](const std::string& text) { choice_.temperature = read_temperature(text); }, "T",
        "Divides the logits; 0 is greedy; default: 1");
    flags.count("--top-k", choice_.top_k, 1, most_tokens, "Choose among the N likeliest tokens");
    flags.count("--seed", seed_, 0, INT64_MAX, "Default: defrun's");
    flags.count("--context", context_, 1, most_tokens, "How many tokens the model sees at once");
    flags.toggle("--profile", profile_, "Show the time of each kernel");
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    choice_.seed = seed_.value_or(experiment->settings().seed);
    data::Tokenizer tokenizer(experiment->sampling_tokenizer(), *plugins);
    const auto prompt = tokenizer.encode(prompt_);
    std::vector<int32_t> text(prompt.begin(), prompt.end());
    if (text.empty()) text.push_back(tokenizer.end_of_text());

    const int64_t needed = std::ssize(text) + tokens_.value_or(default_tokens) - 1;
    weights::StoredWeights stored(weights_, *experiment);
    const ir::Graph model = experiment->link_language_model(
        context_, (needed + length_step - 1) / length_step * length_step, stored.step());
    host::DeviceOptions options = device_.options();
    options.profile = profile_;
    host::Device device(plugins->backend(device_.backend()), options);
    train::Capacity(*experiment, device).check_weights();
    const weights::States weights(device, experiment->parameters());
    weights::load_weights(stored, weights);
    sample::Predictor predictor(model, weights, tokenizer.end_of_text());

    generate(predictor, tokenizer, text);
    if (profile_) {
      const auto [plan, runs] = predictor.profile();
      fmt::print(stderr, "{}", report::profile_text(plan, runs));
    }
    return 0;
  }

  void generate(sample::Predictor& predictor, data::Tokenizer& tokenizer,
                std::vector<int32_t>& text) const {
    if (std::ssize(text) > predictor.length()) {
      fmt::print(stderr, "warning: the model sees only the last {} of the prompt's {} tokens\n",
                 predictor.length(), text.size());
    }
    const double start = elapsed_seconds();
    int64_t count = 0;
    for (; count < tokens_.value_or(default_tokens); ++count) {
      const std::span<const float> logits = predictor.predict(text);
      if (count == 0) print(prompt_);
      // A vocabulary may be padded with ids that stand for no text.
      const auto real = logits.first(std::min(logits.size(), size_t(tokenizer.size())));
      text.push_back(sample::choose(real, choice_, count));
      if (text.back() == tokenizer.end_of_text()) break;
      print(std::string(tokenizer.decode(text.back())));
    }
    print("\n");
    fmt::print(stderr, "{} tokens in {:.3f} s, {} a key-value cache\n", count,
               elapsed_seconds() - start, predictor.has_cache() ? "with" : "without");
  }

  ExperimentFlags experiment_;
  DeviceFlags device_;
  std::string weights_;
  std::string prompt_;
  std::optional<int64_t> tokens_, seed_, context_;
  sample::Choice choice_;
  bool profile_ = false;
};

const bool has_sample = register_command("sample", "Generate text", std::make_unique<Sample>());

}  // namespace
}  // namespace sx::cli
