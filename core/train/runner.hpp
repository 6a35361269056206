// A Program, compiled and given its buffers.
#pragma once

#include "core/data/source.hpp"
#include "core/train/weights.hpp"

namespace sx::train {

class Runner {
 public:
  enum class Kind { training, evaluation };

  // A batch is run as `turns` equal microbatches.
  Runner(const experiment::Program& program, Kind kind, const States& states, int64_t seed,
         int64_t turns);

  // The outputs that hold the metrics, until the next call. A check that fails is an Error which
  // names the step and, if it can, the record; the states are then as they were.
  const std::vector<float>& run(int64_t step, const data::Batch& batch);

  const std::vector<std::string>& metric_names() const { return metric_names_; }
  host::Plan profile() { return device_.profile(executable_); }

 private:
  std::string explain(const host::Fault& fault, int64_t step, const data::Batch& batch) const;

  host::Device& device_;
  Kind kind_;
  int64_t turns_;
  std::vector<std::string> metric_names_;
  host::Executable executable_;
  std::vector<host::Buffer> arguments_;  // seed, step, fields
  std::vector<host::Buffer> results_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<float> values_;
};

}  // namespace sx::train
