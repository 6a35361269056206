#include "core/sample/predictor.hpp"

#include <fmt/core.h>

#include "core/data/convert.hpp"
#include "core/ir/builder.hpp"
#include "core/sample/cache.hpp"

namespace sx::sample {
namespace {

// A long prompt enters the cache this many tokens at a time. Fewer than the least are not worth
// compiling for.
constexpr int64_t prefill_tokens = 64, least_prefill = 8;

Type logits_type(const sx_graph& model) { return type_at(model, model.outputs[0]); }

// The model with one more input, i32[1]: the position whose logits it gives.
ir::Graph at_one_position(const sx_graph& model) {
  ir::Builder builder;
  ir::Ids inputs = builder.inputs_like(model);
  const Type type = logits_type(model);
  const int64_t vocab = type.shape().back();
  const Id rows = builder.reshape(builder.call(model, inputs)[0], {type.count() / vocab, vocab});
  const Id position = inputs.emplace_back(builder.input({SX_I32, {1}}));
  return builder.extract(inputs, {builder.gather(rows, position)});
}

}  // namespace

Predictor::Predictor(ir::Graph model, const weights::States& weights, int32_t padding)
    : model_(std::move(model)),
      weights_(weights),
      device_(weights.device),
      padding_(padding),
      logits_(size_t(logits_type(*model_).shape().back())),
      device_logits_(device_.allocate(logits_.size() * sizeof(float))) {
  if (logits_type(*model_).rank == 3 && length() > 1) try_cache();
}

void Predictor::try_cache() {
  const std::optional<CachedModel> cached = derive_cache(*model_, 1, true);
  if (!cached) return;
  Program check = compile(cached->looks_ahead, 0);
  run(check, {});
  bool looks_ahead = false;
  device_.download(&looks_ahead, device_logits_, sizeof looks_ahead);
  if (looks_ahead) return;

  for (const Type& type : cached->caches) {
    const std::vector<char> zeros(size_t(type.bytes()));
    device_.upload(caches_.emplace_back(device_.allocate(zeros.size())), zeros.data(),
                   zeros.size());
  }
  decode_ = compile(cached->graph, caches_.size());
}

Predictor::Program Predictor::compile(const ir::Graph& graph, size_t cache_count) {
  Program program{device_.compile(graph, cache_count)};
  for (size_t i = 0; i < cache_count; ++i) program.inputs.push_back(caches_[i].get());
  program.outputs = program.inputs;
  if (graph->output_count > cache_count) program.outputs.push_back(device_logits_.get());
  for (const host::Buffer& weight : weights_.buffers) program.inputs.push_back(weight.get());
  for (Id id = Id(program.inputs.size()); id < graph->input_count; ++id) {
    const Type type = program.types.emplace_back(type_at(*graph, id));
    program.inputs.push_back(
        program.arguments.emplace_back(device_.allocate(size_t(type.bytes()))).get());
  }
  return program;
}

void Predictor::run(Program& program, const std::vector<std::vector<int32_t>>& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type type = program.types[i];
    std::vector<char> bytes(size_t(type.bytes()));
    if (const auto misfit = data::convert(SX_STORED_I32, arguments[i].data(), type.count(),
                                          type.dtype, bytes.data())) {
      throw Error(fmt::format("token {} does not fit :{}", misfit->value, name_of(type.dtype)));
    }
    device_.upload(program.arguments[i], bytes.data(), bytes.size());
  }
  device_.execute(program.executable, program.inputs, program.outputs);
  ++program.runs;
  if (const auto fault = device_.synchronize()) {
    throw Error(fmt::format("{}: {}", fault->message, fault->value), fault->origin);
  }
}

// Adds as many of `tokens` to the cache as the program takes. Spare rows repeat the last token.
void Predictor::feed(Program& program, std::span<const int32_t> tokens) {
  std::vector<int32_t> ids, positions, slots;
  const int64_t end = cached_ + program.types[0].count();
  for (int64_t slot = cached_; slot < end; ++slot) {
    const int64_t position = std::min(slot, std::ssize(tokens) - 1);
    ids.push_back(tokens[position]);
    positions.push_back(int32_t(position));
    slots.push_back(slot == position ? int32_t(slot) : -1);
  }
  run(program, {ids, positions, slots});
  cached_ = std::min(end, std::ssize(tokens));
}

// A model that predicts at every position is padded after the text, and one that predicts once,
// before it.
void Predictor::recompute(std::span<const int32_t> tokens) {
  if (!window_) window_ = compile(at_one_position(*model_), 0);
  const bool predicts_once = logits_type(*model_).rank == 2;
  const int64_t count = std::min(length(), std::ssize(tokens));
  std::vector<int32_t> ids(size_t(length()), padding_);
  std::ranges::copy(tokens.last(count), predicts_once ? ids.end() - count : ids.begin());
  run(*window_, {ids, {predicts_once ? 0 : int32_t(count - 1)}});
}

std::span<const float> Predictor::predict(std::span<const int32_t> tokens) {
  if (decode_ && std::ssize(tokens) <= length()) {
    const auto earlier = tokens.first(tokens.size() - 1);
    while (!caches_.empty() && std::ssize(earlier) - cached_ >= least_prefill) {
      if (!prefill_) {
        prefill_ =
            compile(derive_cache(*model_, prefill_tokens, false).value().graph, caches_.size());
      }
      feed(*prefill_, earlier);
    }
    while (cached_ < std::ssize(tokens)) feed(*decode_, tokens);
  } else {
    recompute(tokens);
  }
  device_.download(logits_.data(), device_logits_, logits_.size() * sizeof(float));
  return logits_;
}

std::pair<host::Plan, int64_t> Predictor::profile() {
  const Program& program = window_ ? *window_ : decode_.value();
  return {device_.profile(program.executable), program.runs};
}

}  // namespace sx::sample
