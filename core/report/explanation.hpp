// What `check` and `explain` print. Every text ends in a newline.
#pragma once

#include "core/experiment/experiment.hpp"

namespace sx::report {

std::string check_text(const experiment::Experiment& experiment);
std::string check_json(const experiment::Experiment& experiment);

// `step` is from link_step(), and `working_bytes` is what a back end's plan for it needs.
// `evaluation_bytes` is the same for an evaluation.
std::string explain_text(const experiment::Experiment& experiment, const experiment::Program& step,
                         int64_t working_bytes, int64_t evaluation_bytes = 0);
std::string explain_json(const experiment::Experiment& experiment, const experiment::Program& step,
                         int64_t working_bytes, int64_t evaluation_bytes = 0);

// The graph called `name`, which is "step" or one that explain_text lists; as DOT if asked.
// Throws a UsageError if there is none.
std::string explain_graph(experiment::Experiment& experiment, const std::string& name, bool as_dot);

}  // namespace sx::report
