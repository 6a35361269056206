#include "core/lang/overrides.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"

namespace sx::lang {

const Module& load_with_overrides(Modules& modules, const std::string& file,
                                  const std::vector<std::string>& overrides) {
  std::map<std::string, std::string> values;
  for (const std::string& text : overrides) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError(fmt::format("--set takes NAME=VALUE, not \"{}\"", text));
    }
    values[text.substr(0, equals)] = text.substr(equals + 1);
  }
  const Module& module = modules.load(read_file(file), std::move(values));
  if (module.overrides.empty()) return module;
  const std::string& name = module.overrides.begin()->first;
  throw UsageError(fmt::format("--set {0}: {1} has no (defvar {0} ...){2}", name, file,
                               did_you_mean(name, module.defined_names())));
}

}  // namespace sx::lang
