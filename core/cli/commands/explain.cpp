#include "core/cli/common_flags.hpp"
#include "core/ranks/sum_kernels.hpp"
#include "core/report/drawing.hpp"
#include "core/report/explanation.hpp"
#include "core/report/kernels.hpp"
#include "core/train/memory.hpp"

namespace sx::cli {
namespace {

constexpr int64_t most_ranks = 1 << 20;

class Explain : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    device_.declare(flags);
    declare_memory_limit(flags, memory_limit_);
    flags.count("--ranks", ranks_, 1, most_ranks, "Explain one of N ranks that share each step");
    flags.text("--graph", graph_, "NAME", "Print one graph, or `step`");
    flags.toggle("--dot", dot_, "Draw the model by layer, or --graph, for Graphviz");
    flags.toggle("--kernels", kernels_, "Show what fused, by source line");
    flags.toggle("--code", code_, "Show the kernels with their code");
    flags.toggle("--json", json_, "Print the explanation as JSON");
    for (const char* view : {"--kernels", "--code", "--json"}) {
      flags.exclude(view, {"--graph", "--dot"});
    }
    flags.exclude("--ranks", {"--graph", "--dot"});
    flags.exclude("--json", {"--kernels", "--code"});
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    print(explanation(*experiment, *plugins));
    return 0;
  }

  std::string explanation(experiment::Experiment& experiment, host::Plugins& plugins) const {
    if (graph_) return report::explain_graph(experiment, *graph_, dot_);
    if (dot_) return report::draw_model(experiment);
    host::Backend backend = plugins.backend(device_.backend());
    if (ranks_) {
      experiment.share_among(*ranks_);
      backend = ranks::with_sums(backend);
    }
    const experiment::Program step =
        ranks_ ? experiment.link_share(train::overlap_under(memory_limit_))
               : experiment.link_step();
    const host::Plan plan =
        train::plan_step(experiment, step, backend, device_.options(), memory_limit_, code_);
    if (kernels_ || code_) return report::kernels_text(plan);
    const int64_t evaluation =
        train::evaluation_bytes(experiment, plugins.backend(device_.backend()), device_.options());
    return json_ ? report::explain_json(experiment, step, plan.working_bytes, evaluation)
                 : report::explain_text(experiment, step, plan.working_bytes, evaluation);
  }

  ExperimentFlags experiment_;
  DeviceFlags device_;
  std::optional<int64_t> memory_limit_;
  std::optional<int64_t> ranks_;
  std::optional<std::string> graph_;
  bool dot_ = false;
  bool kernels_ = false;
  bool code_ = false;
  bool json_ = false;
};

const bool has_explain =
    register_command("explain", "Show the parameters, graphs, data order, FLOPs and memory",
                     std::make_unique<Explain>());

}  // namespace
}  // namespace sx::cli
