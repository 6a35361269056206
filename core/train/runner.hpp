// A Program, compiled and given its buffers. A device that works while the host goes on is given
// the next batch before the results of the last are read.
#pragma once

#include <deque>

#include "core/base/error.hpp"
#include "core/data/source.hpp"
#include "core/weights/states.hpp"

namespace sx::train {

// A check that failed in a training step.
struct FailedCheck : Error {
  FailedCheck(const std::string& message, host::Fault at)
      : Error(message, at.origin), fault(std::move(at)) {}
  host::Fault fault;
};

// One that failed on a value that is not finite.
struct NotFinite : FailedCheck {
  using FailedCheck::FailedCheck;
};

class Runner {
 public:
  enum class Kind { training, evaluation };

  // A batch is run as `turns` equal microbatches.
  Runner(const experiment::Program& program, Kind kind, const weights::States& states, int64_t seed,
         int64_t turns, int64_t working_limit = 0);

  // For a rank's share of a step, the number of its first microbatch; for an evaluation, that of
  // the next batch's first record.
  void set_first_turn(int64_t turn);

  size_t under_way() const { return started_.size(); }
  bool has_room() const { return under_way() < device_.queue_depth(); }

  void start(int64_t step, const data::Batch& batch);

  // For the oldest batch under way, the outputs that hold the metrics, until the next call. A check
  // that fails is an Error which names the step and, if it can, the record; the states are then as
  // they were before that batch, and none is under way.
  const std::vector<float>& finish();

  // Whether the device itself has failed, and so may have left the states half updated.
  bool is_broken() const { return is_broken_; }

  host::Plan profile() { return device_.profile(executable_); }

 private:
  struct Started {
    int64_t step;
    std::vector<data::Place> places;
  };

  std::string explain(const host::Fault& fault, const Started& batch) const;

  host::Device& device_;
  Kind kind_;
  int64_t turns_;
  host::Executable executable_;
  std::vector<host::Buffer> arguments_;  // seed, step, fields
  std::vector<host::Buffer> results_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<void*> metric_outputs_;
  std::vector<float> values_;
  std::deque<Started> started_;
  bool is_broken_ = false;
  bool knows_turns_ = true;  // of faults, as it does where one loop has them all
};

}  // namespace sx::train
