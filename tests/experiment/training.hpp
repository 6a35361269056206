// Small experiments, from only the definitions that a test is about.
#pragma once

#include <gmock/gmock.h>

#include <map>

#include "core/experiment/experiment.hpp"
#include "core/host/plugins.hpp"
#include "tests/backends/runner.hpp"
#include "tests/support/scratch.hpp"

namespace sx::test {

using experiment::Experiment;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Numbers = std::vector<double>;

// `text`, and a default for each definition that it does not mention.
inline std::string run_file(const std::string& text) {
  const std::pair<std::string, std::string> defaults[] = {
      {"(defvar batch-size", " 4)"},
      {"(defvar train-loader", R"(
  (loader :sources [(files ["a.jsonl"])] :batch-size batch-size
          :fields [(field :x :dtype :f32 :shape [1]) (field :y :dtype :f32 :shape [1])])))"},
      {"(defun prepare", " (batch) (list :inputs (field batch :x) :targets (field batch :y)))"},
      {"(defvar model", " (linear 1 1 :init ones))"},
      {"(defun objective", " (y targets) (mean (* y targets)))"},
      {"(defvar optimizer", " (sgd :lr 1))"},
      {"(defrun", " :steps 10)"}};
  std::string file = "(require \"sexpgpu/nn\") (require \"sexpgpu/optim\")\n" + text + '\n';
  for (const auto& [head, rest] : defaults) {
    const std::string name = head.substr(head.find_last_of(" (") + 1);
    const bool is_defined =
        text.find(head) != std::string::npos || text.find("(defun " + name) != std::string::npos;
    if (!is_defined) file += head + rest + '\n';
  }
  return file;
}

inline Experiment load(const std::string& text, const std::vector<std::string>& overrides = {}) {
  static host::Plugins plugins({});
  write_file("run.sx", run_file(text));
  return {"run.sx", overrides, plugins};
}

// An experiment with its states, stepped on a back end.
class Training {
 public:
  explicit Training(const std::string& text, const std::string& backend = "interp")
      : experiment(load(text)), backend_(backend) {
    states_ = Runner(backend_, experiment.link_initialization(true)).run({integer(seed())});
  }

  Numbers state(const std::string& name) const {
    const auto& all = experiment.states();
    return states_.at(std::ranges::find(all, name, &experiment::State::name) - all.begin())
        .values();
  }

  std::map<std::string, double> step(const Numbers& x = {1, 2, 3, 4},
                                     const Numbers& y = {1, 1, 1, 1}) {
    ++step_;
    if (!stepper_) {
      program_ = experiment.link_step();
      stepper_.emplace(backend_, program_.graph, states_.size());
    }
    const Arrays outputs = run(*stepper_, *program_.graph, states_.size(), x, y);
    std::copy_n(outputs.begin(), states_.size(), states_.begin());
    std::map<std::string, double> metrics;
    for (size_t i = 0; i < program_.metrics.size(); ++i) {
      metrics[program_.metrics[i]] = outputs[states_.size() + i].values()[0];
    }
    return metrics;
  }

  Numbers evaluate(const Numbers& x, const Numbers& y) {
    Numbers sums_and_weights;
    const ir::Graph graph = experiment.link_evaluation(std::ssize(x)).graph;
    Runner runner(backend_, graph);
    for (const Array& output : run(runner, *graph, experiment.parameters().size(), x, y)) {
      sums_and_weights.push_back(output.values()[0]);
    }
    return sums_and_weights;
  }

  Experiment experiment;
  std::string fault;

 private:
  static Array integer(int64_t value) { return make_array({SX_I64, {}}, {double(value)}); }
  int64_t seed() const { return experiment.settings().seed; }

  Arrays run(Runner& runner, const sx_graph& graph, size_t state_count, const Numbers& x,
             const Numbers& y) {
    const Type field = type_at(graph, state_count + 2);
    Arrays inputs(states_.begin(), states_.begin() + ptrdiff_t(state_count));
    inputs.insert(inputs.end(),
                  {integer(seed()), integer(step_), make_array(field, x), make_array(field, y)});
    inputs.resize(graph.input_count, integer(0));  // an evaluation's first record
    const Arrays outputs = runner.run(inputs);
    if (runner.fault()) fault = runner.fault()->message;
    return outputs;
  }

  std::string backend_;
  experiment::Program program_;
  std::optional<Runner> stepper_;
  Arrays states_;
  int64_t step_ = 0;
};

inline auto near(const Numbers& expected) { return Pointwise(DoubleNear(1e-6), expected); }

class Experiments : public InScratchFolder {};

inline const std::string in_two = "(defvar batch-size 2) (defrun :steps 10 :microbatches 2)";

}  // namespace sx::test
