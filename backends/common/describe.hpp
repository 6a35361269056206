// Reports a plan's kernels to the host.
#pragma once

#include "backends/common/plan.hpp"

namespace sx::backend {

// `code` has an entry for each kernel and `seconds` one for each step, unless they are empty. So
// has `remarks`, for the ends of the summaries.
void describe_kernels(const Plan& plan, const std::vector<std::string>& code,
                      const std::vector<double>& seconds, const sx_plan_visitor& visitor,
                      const std::vector<std::string>& remarks = {});

}  // namespace sx::backend
