// Statuses from a plugin become exceptions in the host.
#pragma once

#include "core/base/error.hpp"

namespace sx::host {

// Calls `function` with `arguments` and an sx_error, and throws what it reports if it fails.
template <class Function, class... Arguments>
void call(const Function& function, Arguments... arguments) {
  struct Report {
    std::string message;
    const sx_origin* origin = nullptr;
  } report;
  const sx_error error{sizeof error, &report,
                       [](void* context, const char* message, const sx_node* node) {
                         *static_cast<Report*>(context) = {message, node ? node->origin : nullptr};
                       }};
  if (function(arguments..., &error) == SX_OK) return;
  throw Error(report.message.empty() ? "the plugin gave no reason" : report.message, report.origin);
}

}  // namespace sx::host
