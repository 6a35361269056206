// An experiment as graphs, each cut from the interpreter's trace and not yet linked.
#pragma once

#include "core/experiment/groups.hpp"
#include "core/experiment/run_file.hpp"

namespace sx::experiment {

struct Piece {
  std::string name;
  ir::Graph graph;
  ir::Ids inputs;  // the nodes of the trace that the graph's inputs stand for
};

struct Parameter {
  std::string name;
  ir::Ids states;  // the trace's inputs for its value, then for the optimizer's states
  size_t group = 0;
  Id gradient = 0;          // the trace's input for the step's clipped gradient
  Piece initialize;         // to the first value of each of `states`
  Piece update;             // to the next; without a graph if it is frozen
  bool is_reached = false;  // by the loss's gradient
  bool is_skipped = false;  // its optimizer needs a gradient, and it has none
};

// A group's learning rate, as it is logged.
struct Rate {
  std::string metric;
  Piece piece;
};

// `prepare`, `model` and `objective` on one batch.
struct Pass {
  ir::Ids fields;                    // the trace's inputs
  std::vector<std::string> metrics;  // "loss" first; in evaluation, once for each of its terms
  std::vector<Type> model_inputs;
  Piece piece;
};

struct Traced {
  explicit Traced(host::Plugins& plugins) : interpreter(plugins) {}

  // All the graphs, which `check` counts and `explain` lists.
  std::vector<const Piece*> pieces() const;

  // The parameters that are not frozen.
  std::vector<const Parameter*> trained() const;

  lang::Interpreter interpreter;
  RunFile file;
  int64_t ranks = 1;  // that share each step

  std::vector<Parameter> parameters;
  std::vector<Group> groups;
  std::vector<State> states;  // the parameters, then the optimizer's
  ir::Ids state_inputs;       // for each of `states`
  std::map<Id, std::string> input_names;

  // To one microbatch's share of each metric and of each trained parameter's gradient, then to the
  // next value of each of `updated_buffers`.
  Pass training;
  ir::Ids updated_buffers;  // the trace's inputs

  // To one microbatch's count for each of the trace's `step_means` that training needs.
  ir::Ids step_means;
  std::optional<Piece> counts;

  std::vector<Rate> rates;
  std::optional<Pass> evaluation;  // of a full batch
};

// Names the model's parameters, and traces every graph.
void trace_experiment(Traced& traced);

// To a sum and its weight for each metric.
Pass trace_evaluation(Traced& traced, int64_t records);

}  // namespace sx::experiment
