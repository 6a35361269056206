// Reads, evaluates and prints until the input ends.
#pragma once

#include "core/repl/session.hpp"

namespace sx::repl {

struct PromptOptions {
  bool colour = false;       // for errors
  std::string history_file;  // "" keeps none
};

// On a terminal, with line editing, history and completion. An error ends only its own entry.
void converse(Session& session, const PromptOptions& options);

}  // namespace sx::repl
