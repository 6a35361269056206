#include "core/conformance/suite.hpp"

#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {

std::vector<Check> device_checks() {
  std::vector<Check> all;
  for (const auto table :
       {pointwise_checks(), view_checks(), reduction_checks(), matmul_checks(), aligned_checks(),
        loop_checks(), state_checks(), attention_checks(), random_checks()}) {
    all.insert(all.end(), table.begin(), table.end());
  }
  return all;
}

}  // namespace sx::conformance
