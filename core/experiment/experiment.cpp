#include "core/experiment/experiment.hpp"

#include "core/experiment/link.hpp"

namespace sx::experiment {

Experiment::Experiment(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                       host::Plugins& plugins)
    : traced_(std::make_unique<Traced>(plugins)) {
  traced_->file = load_run_file(traced_->interpreter, file, overrides);
  trace_experiment(*traced_);
}

Experiment::~Experiment() = default;

const Settings& Experiment::settings() const { return traced_->file.settings; }

const std::vector<State>& Experiment::states() const { return traced_->states; }

const data::LoaderSpec& Experiment::train_loader() const { return traced_->file.train_loader; }

const std::optional<data::LoaderSpec>& Experiment::eval_loader() const {
  return traced_->file.eval_loader;
}

const std::optional<data::TokenizerSpec>& Experiment::tokenizer() const {
  return traced_->file.tokenizer;
}

ir::Graph Experiment::link_initialization(bool with_parameters) {
  return experiment::link_initialization(*traced_, with_parameters);
}

Program Experiment::link_step() { return experiment::link_step(*traced_); }

Program Experiment::link_evaluation(int64_t records) {
  const bool is_full = records == eval_loader().value().batch_size;
  return experiment::link_evaluation(
      *traced_, is_full ? *traced_->evaluation : trace_evaluation(*traced_, records));
}

}  // namespace sx::experiment
