// A language model on a device, asked for one token after another.
#pragma once

#include "core/weights/states.hpp"

namespace sx::sample {

class Predictor {
 public:
  // `model` is from Experiment::link_language_model, and `weights` are its first inputs.
  Predictor(ir::Graph model, const weights::States& weights, int32_t padding);

  // The logits of what follows `tokens`, until the next call. Each call's tokens must extend the
  // last's. The model sees as many of the latest as it has room for.
  std::span<const float> predict(std::span<const int32_t> tokens);

  int64_t length() const { return type_at(*model_, model_->input_count - 1).count(); }
  bool has_cache() const { return decode_ && !window_; }  // until the text outgrows it

  // Of the program that gave the latest logits, and how often it has run.
  std::pair<host::Plan, int64_t> profile();

 private:
  struct Program {
    host::Executable executable;
    std::vector<Type> types;              // of the arguments
    std::vector<host::Buffer> arguments;  // the inputs after the caches and the weights
    std::vector<void*> inputs, outputs;
    int64_t runs = 0;
  };

  void try_cache();
  Program compile(const ir::Graph& graph, size_t cache_count);
  void run(Program& program, const std::vector<std::vector<int32_t>>& arguments);
  void feed(Program& program, std::span<const int32_t> tokens);
  void recompute(std::span<const int32_t> tokens);

  ir::Graph model_;
  const weights::States& weights_;
  host::Device& device_;
  int32_t padding_;
  std::vector<float> logits_;
  host::Buffer device_logits_;
  std::vector<host::Buffer> caches_;
  int64_t cached_ = 0;  // tokens
  std::optional<Program> prefill_, decode_, window_;
};

}  // namespace sx::sample
