// Statuses from a plugin become exceptions in the host.
#pragma once

#include "core/base/error.hpp"

namespace sx::host {

// What a plugin says when one of its calls fails.
class Report {
 public:
  Report() = default;
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  // Runs `action`, which takes an sx_error and says whether it succeeded.
  template <class Action>
  bool passes(const Action& action) {
    try {
      return action(&error_);
    } catch (const std::exception& escaped) {
      message_ = std::string("the plugin let an exception escape: ") + escaped.what();
    } catch (...) {
      message_ = "the plugin let an exception escape";
    }
    return false;
  }

  // If `code` is a function of a third party's plugin, the error names its file.
  Error failure(const void* code = nullptr) const;

 private:
  static void receive(void* self, const char* message, const sx_node* node);

  sx_error error_{sizeof(sx_error), this, receive};
  std::string message_;
  const sx_origin* origin_ = nullptr;
};

// Calls `function` with `arguments` and an sx_error, and throws what it reports if it fails.
template <class Function, class... Arguments>
void call(Function* function, Arguments... arguments) {
  Report report;
  if (!report.passes([&](const sx_error* error) { return function(arguments..., error) == SX_OK; }))
    throw report.failure(reinterpret_cast<const void*>(function));
}

}  // namespace sx::host
