// A safetensors file of weights, under our names or Hugging Face's, matched with a model.
#pragma once

#include <sexpgpu/encoding.hpp>

#include "core/experiment/experiment.hpp"
#include "support/file.hpp"
#include "support/safetensors.hpp"

namespace sx::weights {

// What our files say about their weights, and StoredWeights reads.
support::Metadata metadata_of(int64_t step, const experiment::ModelSettings& settings);

class StoredWeights {
 public:
  // Throws an Error naming the tensors that are missing, extra or misshapen, unless `partial`
  // excuses them, or the --set values that they need and `run_file` was not given.
  StoredWeights(const std::filesystem::path& path, std::vector<experiment::State> parameters,
                const std::optional<experiment::HuggingFace>& format = {},
                const experiment::PartialLoad& partial = {},
                const lang::Module* run_file = nullptr);
  StoredWeights(const std::filesystem::path& path, const experiment::Experiment& experiment,
                const experiment::PartialLoad& partial = {})
      : StoredWeights(path, experiment.parameters(), experiment.hugging_face(), partial,
                      &experiment.module()) {}

  bool has(const std::string& name) const { return tensors_.contains(name); }

  // The step after which they were saved, if the file says.
  std::optional<int64_t> step() const { return step_; }

  // What a partial load leaves out, a line for each of the first few; else "".
  const std::string& left_out() const { return left_out_; }

  // A parameter's elements, as its type or the transpose of that. They last until the next call.
  // It is an Error if one is NaN.
  std::string_view read(const experiment::State& parameter, bool transposed = false);

 private:
  struct Tensor {
    sx_array array;
    bool is_transposed = false;
  };

  void rename(const std::function<std::string(const std::string&)>& new_name);
  void undo_pytorch_additions(const std::vector<experiment::State>& parameters);
  std::string find_part(const std::vector<experiment::State>& parameters,
                        const std::vector<std::string>& left_out) const;
  void check_settings(const support::Metadata& metadata, const lang::Module& run_file) const;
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
