// Names parameters by where they are in the model.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::experiment {

struct NamedParameter {
  std::string name;  // such as "blocks.0.norm1.weight"
  Id input;
  std::vector<std::string> layers;  // the kinds of those along its path, such as "linear"
};

// In the order of the layers' parts. A parameter that is reached twice keeps its first name.
std::vector<NamedParameter> name_parameters(const lang::Trace& trace, const lang::Value& model);

// Whether a glob, such as "blocks.*.attn", matches this name or a path that leads to it.
bool matches(const std::string& pattern, const std::string& name);

// "; did you mean `x`?" among the names and the paths that lead to them, or "".
std::string suggest_path(const std::string& pattern, const std::vector<std::string>& names);

}  // namespace sx::experiment
