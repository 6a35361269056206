#include "core/train/run.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/host/plugins.hpp"
#include "core/train/digest.hpp"
#include "core/train/run_folder.hpp"
#include "core/train/signals.hpp"
#include "core/train/sinks.hpp"
#include "core/train/trainer.hpp"

namespace sx::train {
namespace {

data::LoaderSpec once_in_order(data::LoaderSpec spec) {
  spec.infinite = false;
  spec.shuffle = false;
  return spec;
}

// The data, the folder and the weights are checked before the step is compiled, which takes
// longest.
class Run {
 public:
  Run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
      Progress& progress, Phases& phases)
      : experiment_(experiment),
        plugins_(plugins),
        options_(options),
        progress_(progress),
        phases_(phases),
        settings_(experiment.settings()),
        last_step_(options.last_step.value_or(settings_.steps)),
        train_loader_(experiment.train_loader(), plugins, settings_.seed) {
    if (options.weights) settings_.weights = options.weights;
    if (const auto& spec = experiment.eval_loader()) {
      eval_loader_.emplace(once_in_order(*spec), plugins, settings_.seed);
    }
    phases_.finish("open the data");
  }

  Outcome run() {
    const experiment::Program step = experiment_.link_step();
    phases_.finish("link the step");
    if (options_.folder) {
      identity_ = identify(step);
      folder_.emplace(*options_.folder, identity_);
      if (const auto& finished = folder_->finished()) {
        progress_.note(folder_->path().string() + " already holds this run");
        return {*finished};
      }
    }
    check_sinks();
    warn_if_data_runs_out();

    host::Device device(plugins_.backend(options_.backend), options_.device);
    phases_.finish("open the device");
    const States states(device, experiment_.states());
    initialize(experiment_, states, settings_.weights);
    phases_.finish("initialise");
    Trainer trainer(step, settings_, states, train_loader_);
    phases_.finish("compile the step");

    Outcome outcome = train_and_keep(trainer, states);
    if (options_.device.profile) outcome.profile = trainer.profile();
    return outcome;
  }

 private:
  Identity identify(const experiment::Program& step) {
    Digest graphs;
    graphs.add(*step.graph).add(*experiment_.link_initialization(!settings_.weights));
    Digest data;
    data.add(train_loader_);
    if (eval_loader_) data.add(*eval_loader_);
    return {{"graphs", graphs.text()},
            {"data", data.text()},
            {"weights", settings_.weights ? Digest().add_file(*settings_.weights).text() : "none"},
            {"seed", std::to_string(settings_.seed)},
            {"last step", std::to_string(last_step_)},
            {"eval-every", std::to_string(settings_.eval_every)}};
  }

  void check_sinks() {
    for (const auto& [name, destination] : options_.sinks) {
      plugins_.sink(name);
      if (folder_ && folder_->reserves(destination)) {
        throw UsageError(fmt::format("--metrics: the run itself writes {}", destination.string()));
      }
    }
  }

  void warn_if_data_runs_out() {
    const data::LoaderSpec& spec = train_loader_.spec();
    const std::optional<int64_t> records = train_loader_.known_size();
    if (spec.infinite || !records) return;
    const int64_t steps = *records / (spec.batch_size * settings_.microbatches);
    if (steps >= last_step_) return;
    progress_.note(fmt::format("warning: the loader's {} records last for only {} of {} steps",
                               *records, steps, last_step_));
  }

  Outcome train_and_keep(Trainer& trainer, const States& states) {
    defer_signals();
    if (folder_) sinks_.open(plugins_.sink("jsonl"), folder_->metrics_path());
    for (const auto& [name, destination] : options_.sinks) {
      sinks_.open(plugins_.sink(name), destination);
    }
    record(Status::running, {});

    try {
      train(trainer, states);
    } catch (const std::exception&) {
      salvage(states, result_of(trainer));
      throw;
    }
    phases_.finish("train");
    const Outcome outcome{result_of(trainer), stop_signal()};
    keep(states, outcome.signal == 0 ? Status::finished : Status::interrupted, outcome.result);
    if (outcome.result.steps > 0) sinks_.commit();
    phases_.finish("save");
    return outcome;
  }

  void train(Trainer& trainer, const States& states) {
    std::optional<Evaluator> evaluator;
    if (eval_loader_) evaluator.emplace(experiment_, states, *eval_loader_);
    for (int64_t step = 1; step <= last_step_ && stop_signal() == 0; ++step) {
      const Metrics& metrics = trainer.step();
      const double now = elapsed_seconds();
      sinks_.write(step, metrics, now);
      progress_.step(trainer.result(), last_step_, now);
      const bool is_due = settings_.eval_every > 0 && step % settings_.eval_every == 0;
      if (evaluator && (is_due || step == last_step_)) evaluate(*evaluator, step);
    }
    progress_.clear();
  }

  void evaluate(Evaluator& evaluator, int64_t step) {
    const std::optional<Metrics> means = evaluator.evaluate(step);
    if (!means) return;
    evaluation_ = *means;
    sinks_.write(step, evaluation_, elapsed_seconds());
    progress_.evaluation(step, evaluation_);
  }

  Result result_of(const Trainer& trainer) const {
    Result result = trainer.result();
    result.evaluation = evaluation_;
    return result;
  }

  // The weights go first: they cost the most to make again.
  void keep(const States& states, Status status, const Result& result) {
    if (folder_ && result.steps > 0) {
      save_weights(folder_->weights_path(), states);
      record(status, result);
      progress_.note(fmt::format("saved step {} in {}", result.steps, folder_->path().string()));
    }
    sinks_.flush();
  }

  // A second failure must not hide the first.
  void salvage(const States& states, const Result& result) {
    try {
      keep(states, Status::failed, result);
    } catch (const std::exception& failure) {
      progress_.note(fmt::format("warning: {}", failure.what()));
    }
  }

  void record(Status status, const Result& result) {
    if (!folder_) return;
    const std::string& target = options_.device.target;
    folder_->write({.file = absolute(options_.file),
                    .overrides = options_.overrides,
                    .device = options_.backend + (target.empty() ? "" : ":" + target),
                    .threads = options_.device.threads,
                    .settings = settings_,
                    .identity = identity_,
                    .status = status,
                    .result = result});
  }

  experiment::Experiment& experiment_;
  host::Plugins& plugins_;
  const Options& options_;
  Progress& progress_;
  Phases& phases_;
  experiment::Settings settings_;
  int64_t last_step_;
  data::Loader train_loader_;
  std::optional<data::Loader> eval_loader_;
  Identity identity_;
  std::optional<RunFolder> folder_;
  Sinks sinks_;  // after the folder, so that they close before it is tidied
  Metrics evaluation_;
};

}  // namespace

Outcome run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
            Progress& progress, Phases& phases) {
  return Run(experiment, plugins, options, progress, phases).run();
}

}  // namespace sx::train
