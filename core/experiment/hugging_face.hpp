// How transformers stores a model, as the model's `hugging-face` part describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sx::lang {
class Trace;
struct Value;
}  // namespace sx::lang

namespace sx::experiment {

struct HuggingFace {
  struct Tensor {
    std::string name;
    bool is_transposed = false;
  };

  std::map<std::string, Tensor> tensors;      // by our name
  std::string prefix;                         // that their names may have
  std::vector<std::string> buffers;           // globs of tensors that are not parameters
  std::map<std::string, std::string> copies;  // a second name for a tied tensor, and its first

  // Entries of config.json, as JSON texts. Those of `arithmetic` change results but no shape.
  std::map<std::string, std::string> config, arithmetic;
};

// That of the first layer in the model that has one.
std::optional<HuggingFace> hugging_face_of(const lang::Trace& trace, const lang::Value& model);

}  // namespace sx::experiment
