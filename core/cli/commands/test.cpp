#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/cli/common_flags.hpp"
#include "core/train/evaluator.hpp"
#include "core/train/memory.hpp"

namespace sx::cli {
namespace {

class Test : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    device_.declare(flags);
    flags.required("--weights", weights_, "FILE", "The safetensors weights to evaluate");
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    if (!experiment->eval_loader()) {
      throw Error(experiment_.file +
                  " has nothing to test on; add (defvar eval-loader (loader ...))");
    }
    experiment->count_steps_for_evaluation();
    const host::Backend backend = plugins->backend(device_.backend());
    host::Device device(backend, device_.options());
    std::optional<weights::States> states;  // which must outlive the evaluator
    ranks::Group alone;
    train::Evaluator evaluator(*experiment, *plugins, alone);
    experiment->limit_evaluation_batch(evaluator.batch_size());
    train::Capacity(*experiment, device).check_test(backend, device_.options());
    weights::StoredWeights stored(weights_, *experiment);
    weights::load_weights(stored, states.emplace(device, experiment->parameters()));
    const int64_t step = stored.step().value_or(experiment->settings().steps);
    const runs::Metrics means = evaluator.evaluate(*states, step).value();
    if (const auto warning = evaluator.warning_on(means)) fmt::print(stderr, "{}\n", *warning);
    for (const auto& [name, value] : means) print(fmt::format("{} {:.6f}\n", name, value));
    return 0;
  }

  ExperimentFlags experiment_;
  DeviceFlags device_;
  std::string weights_;
};

const bool has_test = register_command("test", "Report the eval/ metrics of stored weights",
                                       std::make_unique<Test>());

}  // namespace
}  // namespace sx::cli
