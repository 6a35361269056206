// The signatures and docstrings of the prelude and of every module that can be found.
#pragma once

#include <optional>
#include <string>

#include "core/host/plugins.hpp"

namespace sx::repl {

// Of a name, of a module or a file, or without a topic, an index.
std::string manual(host::Plugins& plugins, const std::optional<std::string>& topic);

}  // namespace sx::repl
