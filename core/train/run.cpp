#include "core/train/run.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/signals.hpp"
#include "core/data/not_finite.hpp"
#include "core/experiment/summary.hpp"
#include "core/host/plugins.hpp"
#include "core/ranks/sum_kernels.hpp"
#include "core/ranks/sums.hpp"
#include "core/train/culprit.hpp"
#include "core/train/evaluator.hpp"
#include "core/train/followers.hpp"
#include "core/train/keeper.hpp"
#include "core/train/memory.hpp"
#include "core/train/trainer.hpp"

namespace sx::train {
namespace {

// The data, the folder and the weights are checked before the step is compiled, which takes
// longest. Nothing is written until the first step can begin.
class Run {
 public:
  Run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
      ranks::Group& group, Progress& progress, Phases& phases)
      : experiment_(experiment),
        plugins_(plugins),
        options_(options),
        group_(group),
        progress_(progress),
        phases_(phases),
        settings_(experiment.settings()),
        last_step_(options.last_step.value_or(settings_.steps)),
        train_loader_(experiment.train_loader(), plugins, settings_.seed) {
    if (options.weights) settings_.weights = options.weights;
    if (experiment.eval_loader()) evaluator_.emplace(experiment, plugins, group);
    experiment.share_among(group.size());
    train_loader_.take_share(
        {group.size(), group.rank(),
         settings_.microbatches / group.size() * train_loader_.spec().batch_size});
    phases_.finish("open the data");
  }

  Outcome run() {
    const experiment::Program whole = experiment_.link_step();
    const experiment::Program step =
        group_.is_launched() ? experiment_.link_share(overlap_under(options_.memory_limit)) : whole;
    phases_.finish("link the step");
    runs::Manifest wanted = manifest(whole);
    expect_one_run(group_, wanted, step);
    keeper_.emplace(std::move(wanted), options_, plugins_, progress_);
    if (const auto finished = keeper_->finished(); group_.meet(finished ? 1 : 0) != 0) {
      if (!finished) return {};
      progress_.note(keeper_->folder().string() + " already holds this run");
      keeper_->fill_new_sinks();
      return {*finished};
    }
    warn_if_data_runs_out();
    if (const auto warning = warning_on_unreached(experiment_.traced())) progress_.note(*warning);
    phases_.finish("look for an earlier run");

    // Only now, so that the run's identity has the file's own batch size.
    if (evaluator_) experiment_.limit_evaluation_batch(evaluator_->batch_size());
    host::Backend backend = plugins_.backend(options_.backend);
    if (group_.is_launched()) backend = ranks::with_sums(backend, &group_);
    if (options_.memory_limit) {
      plan_step(experiment_, step, backend, options_.device, options_.memory_limit);
    }
    host::Device& device = device_.emplace(backend, options_.device);
    group_.connect();
    phases_.finish("open the device");
    const Capacity capacity(experiment_, device, options_.local_ranks);
    capacity.check_step(step, backend, options_.device, options_.memory_limit);
    capacity.check_evaluation(backend, options_.device);
    const weights::States& states = states_.emplace(device, experiment_.states());
    runs::Bookmark bookmark = group_.is_leader() ? resume_or_initialize(states) : runs::Bookmark{};
    follow_leader(group_, states, bookmark);
    if (options_.changed_data) {
      train_loader_.skip_to(bookmark.result.records);
    } else if (bookmark.result.steps > 0) {
      train_loader_.restore(bookmark.data_position);
    }
    phases_.finish("initialise");
    Trainer& trainer =
        trainer_.emplace(step, settings_, states, train_loader_, group_,
                         working_limit(experiment_, options_.memory_limit), bookmark.result);
    capacity.check_step(trainer.profile().working_bytes);
    phases_.finish("compile the step");

    try {
      Outcome outcome = train_and_keep();
      if (options_.device.profile) outcome.profile = trainer.profile();
      return outcome;
    } catch (const NotFinite& failure) {
      if (!group_.is_leader()) throw;
      throw traced_to_its_source(failure, whole);
    } catch (const FailedCheck& failure) {
      // A rank's share does not tell which microbatch was at fault, and so which record.
      if (group_.is_launched() && group_.is_leader()) take_step_again(whole);
      if (failure.fault.message == ranks::peer_fault_message) throw ranks::PeerFailure();
      throw;
    }
  }

 private:
  runs::Bookmark resume_or_initialize(const weights::States& states) {
    if (std::optional<runs::Bookmark> bookmark = keeper_->resume(states)) return *bookmark;
    const std::string note = initialize(experiment_, states, settings_.weights);
    if (!note.empty()) progress_.note(note);
    return {};
  }

  runs::Manifest manifest(const experiment::Program& step) {
    const std::string& target = options_.device.target;
    std::vector<const data::Loader*> loaders{&train_loader_};
    if (evaluator_) loaders.push_back(&evaluator_->loader());
    return {.file = absolute(options_.file),
            .overrides = options_.overrides,
            .model_settings =
                options_.keeps_folder ? experiment_.model_settings() : experiment::ModelSettings{},
            .device = options_.backend + (target.empty() ? "" : ":" + target),
            .threads = options_.device.threads,
            .ranks = group_.size(),
            .last_step = last_step_,
            .settings = settings_,
            .identity = options_.keeps_folder || group_.is_launched()
                            ? runs::identify(experiment_, settings_, step, loaders)
                            : runs::Identity{}};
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

  Outcome train_and_keep() {
    defer_signals();
    keeper_->begin(*states_);
    const int64_t steps_before = trainer_->result().steps;
    checked_step_ = steps_before;
    bool is_finished = false;
    try {
      is_finished = train();
      check_weights();
    } catch (const std::exception& failure) {
      salvage(failure);
      throw;
    }
    progress_.clear();
    phases_.finish("train");
    keeper_->end(is_finished ? runs::Status::finished : runs::Status::interrupted, *states_,
                 result(), train_loader_);
    phases_.finish("save");
    return {result(), result().steps - steps_before, is_finished ? 0 : group_.signal()};
  }

  // False if a signal stops it short. A checkpoint comes before its step's evaluation, so a resumed
  // run starts with that.
  bool train() {
    while (true) {
      const int64_t step = trainer_->result().steps;
      if (is_evaluation_due(step) && !evaluate(step)) return false;
      if (step == last_step_) return true;
      if (!take_steps()) return false;
      if (keeper_->is_checkpoint_due(trainer_->result().steps, now_)) {
        check_weights();
        keeper_->checkpoint(*states_, result(), train_loader_);
      }
    }
  }

  // Keeps the device busy up to the next step after which its states are needed. False if a
  // signal lets it take none.
  bool take_steps() {
    try {
      if (!trainer_->start()) return false;
      while (trainer_->is_busy()) {
        while (trainer_->has_room() && !must_pause_after(trainer_->started()) && trainer_->start())
          continue;
        finish_step();
      }
      return true;
    } catch (const std::exception&) {
      while (trainer_->is_busy()) finish_step();
      throw;
    }
  }

  void finish_step() {
    const runs::Metrics& metrics = trainer_->finish();
    now_ = elapsed_seconds();
    keeper_->write(trainer_->result().steps, metrics, now_);
    progress_.step(trainer_->result(), last_step_, now_);
  }

  bool must_pause_after(int64_t step) const {
    return step == last_step_ || is_evaluation_due(step) || keeper_->is_checkpoint_due(step, now_);
  }

  bool is_evaluation_due(int64_t step) const {
    const int64_t every = settings_.eval_every;
    return evaluator_ && step > 0 && (step == last_step_ || (every > 0 && step % every == 0));
  }

  bool evaluate(int64_t step) {
    const std::optional<runs::Metrics> means = evaluator_->evaluate(*states_, step);
    if (!means) return false;
    evaluation_ = *means;
    keeper_->write(step, evaluation_, elapsed_seconds());
    progress_.evaluation(step, evaluation_);
    if (const auto warning = evaluator_->warning_on(evaluation_)) progress_.note(*warning);
    return true;
  }

  runs::Result result() const {
    runs::Result result = trainer_->result();
    result.evaluation = evaluation_;
    return result;
  }

  // A step checks its loss and gradient, but a bad update would show only in the next.
  void check_weights() {
    const int64_t step = trainer_->result().steps;
    if (std::exchange(checked_step_, step) != step) {
      spoilt_ = find_spoilt_weight(experiment_, *states_, step);
    }
    if (spoilt_) throw Error(*spoilt_);
  }

  // A second failure must not hide the first, unless it is its cause.
  void salvage(const std::exception& first) {
    try {
      if (trainer_->has_sound_states()) {
        check_weights();
        keeper_->end(runs::Status::failed, *states_, result(), train_loader_);
      } else {
        group_.abandon();
        keeper_->abandon();
      }
    } catch (const std::exception& second) {
      if (spoilt_) {
        keeper_->abandon();
        throw;
      }
      if (std::string_view(second.what()) == first.what()) return;
      progress_.note(fmt::format("warning: {}", second.what()));
    }
  }

  // Takes the step at fault again with a check after every operation.
  Error traced_to_its_source(const NotFinite& failure, const experiment::Program& step) {
    progress_.note(fmt::format("{}; looking for its source", failure.what()));
    Error traced = failure;
    try {
      take_step_again({with_finite_checks(*step.graph), step.metrics});
    } catch (const NotFinite& first) {
      const sx_origin* origin = first.origin;
      if (first.fault.message == culprit_message && origin != nullptr) {
        traced = Error(fmt::format("{}\n  {} comes from {}:{}, or from its gradient",
                                   failure.what(), culprit_message, origin->file, origin->line),
                       origin);
      }
    }
    if (odd_record_.empty()) return traced;
    return Error(fmt::format("{}\n  in this step's data, {}", traced.what(), odd_record_),
                 traced.origin);
  }

  // In this process alone, for the FailedCheck that it throws. The work is saved by now, so this
  // may be cut short, and if it cannot be done the first failure stands as it is.
  void take_step_again(const experiment::Program& step) {
    const runs::Result done = trainer_->result();
    keeper_.reset();
    exit_on_signals();
    try {
      reopen_device();
      const std::string position = train_loader_.position(done.records);
      data::Loader loader(train_loader_.spec(), plugins_, settings_.seed);
      loader.restore(position);
      odd_record_ = find_not_finite(loader, settings_.microbatches * loader.spec().batch_size);
      loader.restore(position);
      ranks::Group alone;
      Trainer trainer(step, settings_, *states_, loader, alone,
                      working_limit(experiment_, options_.memory_limit), done);
      Capacity(experiment_, *device_).check_step(trainer.profile().working_bytes);
      if (trainer.start()) trainer.finish();
    } catch (const FailedCheck&) {
      throw;
    } catch (const Error& obstacle) {
      progress_.note(fmt::format("warning: {}", obstacle.what()));
    }
  }

  // A device that has had a fault runs nothing more.
  void reopen_device() {
    trainer_.reset();
    evaluator_.reset();
    std::vector<std::vector<char>> elements;
    for (size_t i = 0; i < states_->list.size(); ++i) {
      std::vector<char>& bytes = elements.emplace_back(states_->list[i].type.bytes());
      device_->download(bytes.data(), states_->buffers[i], bytes.size());
      states_->buffers[i].reset();
    }
    states_.reset();
    states_.emplace(device_.emplace(plugins_.backend(options_.backend), options_.device),
                    experiment_.states());
    for (size_t i = 0; i < elements.size(); ++i) {
      const std::vector<char> bytes = std::move(elements[i]);
      device_->upload(states_->buffers[i], bytes.data(), bytes.size());
    }
  }

  experiment::Experiment& experiment_;
  host::Plugins& plugins_;
  const Options& options_;
  ranks::Group& group_;
  Progress& progress_;
  Phases& phases_;
  experiment::Settings settings_;
  int64_t last_step_;
  data::Loader train_loader_;
  std::optional<Keeper> keeper_;
  std::optional<host::Device> device_;  // before all that has buffers on it
  std::optional<weights::States> states_;
  std::optional<Trainer> trainer_;
  std::optional<Evaluator> evaluator_;
  runs::Metrics evaluation_;
  int64_t checked_step_ = 0;
  std::optional<Error> spoilt_;  // what that check of the weights found
  std::string odd_record_;       // of the step that was taken again, if one is not finite
  double now_ = 0;               // at the end of the latest step
};

}  // namespace

Outcome run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
            ranks::Group& group, Progress& progress, Phases& phases) {
  return Run(experiment, plugins, options, group, progress, phases).run();
}

}  // namespace sx::train
