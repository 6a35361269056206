// The one graph that a program's tensors are nodes of, and what its inputs stand for.
#pragma once

#include <map>
#include <optional>

#include "core/ir/builder.hpp"
#include "core/lang/source.hpp"

namespace sx::lang {

class Trace {
 public:
  // What is being traced. Definitions come first; then the core calls the run file's functions.
  enum class Phase { definitions, training, update, evaluation };

  // An input that lasts from step to step.
  struct State {
    Id input;
    Id first_value;
    Name name = nullptr;     // an optimizer's name for it; parameters are named by their place
    bool is_buffer = false;  // a parameter that its layer updates, rather than an optimizer
  };

  // The index of a `tabulate`, or the turn of a `scan`.
  struct Index {
    Id input;
    int64_t count;
    bool is_turn = false;
  };

  Trace();

  // `records` is the size of the batch.
  void begin(Phase phase, int64_t records = 1);
  Phase phase() const { return phase_; }

  // A tensor of 63 random bits each, independent of every other draw.
  Id draw(const Shape& shape);

  // Names the streams behind `value` after `path`, so that a parameter starts the same whatever
  // else the model holds.
  void name_streams(Id value, std::string_view path);

  ir::Builder builder;
  const Id seed;
  const Id step;         // from 1
  const Id turn;         // from 0: the microbatch, or in evaluation the batch's first record
  const Id total_steps;  // one of `late_constants`

  // The i64[] inputs whose values are settled only once all definitions are in.
  std::map<Id, int64_t> late_constants;

  std::map<Id, State> parameters;            // by input
  std::map<Id, Id> updated_buffers;          // by input, the values that this phase has given them
  std::vector<State> optimizer_states;       // of the update being traced
  std::map<Id, const sx_origin*> loader_of;  // for each field's input

  std::vector<Index> indices;  // of those being traced, outermost first

  // Nodes that stand for the mean of their operand over the step's microbatches.
  ir::Ids step_means;

 private:
  Phase phase_ = Phase::definitions;
  int64_t records_ = 1;
  int64_t draws_ = 0;  // in this phase
  std::map<Id, bool> stream_is_named_;
};

}  // namespace sx::lang
