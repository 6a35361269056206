#include <fmt/core.h>

#include "core/cli/common_flags.hpp"
#include "core/experiment/summary.hpp"
#include "core/report/explanation.hpp"

namespace sx::cli {
namespace {

class Check : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    flags.toggle("--json", json_, "Print the result as JSON");
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    if (const auto warning = warning_on_unreached(experiment->traced()))
      fmt::print(stderr, "{}\n", *warning);
    print(json_ ? report::check_json(*experiment) : report::check_text(*experiment));
    return 0;
  }

  ExperimentFlags experiment_;
  bool json_ = false;
};

const bool has_check =
    register_command("check", "Check every shape and type", std::make_unique<Check>());

}  // namespace
}  // namespace sx::cli
