// Catches a kernel that writes outside its results or its workspace.
#pragma once

#include <sexpgpu/abi.h>

#include <functional>
#include <span>
#include <string>

namespace sx::host {

// Gives `run` results and a workspace that lie between guard bytes, then copies the results to
// those of `call`, which must be in the host's memory. Throws if a guard has changed.
void run_between_guards(const std::string& title, const sx_call& call,
                        std::span<const int64_t> result_bytes, int64_t workspace_bytes,
                        const std::function<void(const sx_call&)>& run);

}  // namespace sx::host
