// A safetensors file of weights, under our names or Hugging Face's, matched with a model.
#pragma once

#include <sexpgpu/encoding.hpp>

#include "core/experiment/experiment.hpp"
#include "support/file.hpp"

namespace sx::weights {

class StoredWeights {
 public:
  // Throws an Error naming the tensors that are missing, extra or misshapen, unless `partial`
  // excuses them.
  StoredWeights(const std::filesystem::path& path, std::vector<experiment::State> parameters,
                const std::optional<experiment::HuggingFace>& format = {},
                const experiment::PartialLoad& partial = {});
  StoredWeights(const std::filesystem::path& path, const experiment::Experiment& experiment,
                const experiment::PartialLoad& partial = {})
      : StoredWeights(path, experiment.parameters(), experiment.hugging_face(), partial) {}

  bool has(const std::string& name) const { return tensors_.contains(name); }

  // The step after which they were saved, if the file says.
  std::optional<int64_t> step() const { return step_; }

  // What a partial load leaves out, a line for each of the first few; else "".
  const std::string& left_out() const { return left_out_; }

  // A parameter's elements, as its type or the transpose of that. They last until the next call.
  std::string_view read(const experiment::State& parameter, bool transposed = false);

 private:
  struct Tensor {
    sx_array array;
    bool is_transposed = false;
  };

  bool translate(const experiment::HuggingFace& format);
  void check_config(const experiment::HuggingFace& format) const;
  void leave_out(const std::string& glob, std::vector<experiment::State>& parameters);
  void match(const std::vector<experiment::State>& parameters, bool is_lenient);

  std::filesystem::path path_;
  support::MappedFile file_;
  std::map<std::string, Tensor> tensors_;
  std::optional<int64_t> step_;
  std::string left_out_;
  std::string converted_, transposed_;
};

}  // namespace sx::weights
