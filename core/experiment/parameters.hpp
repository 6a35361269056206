// Names parameters by where they are in the model.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::experiment {

struct NamedParameter {
  std::string name;  // such as "blocks.0.norm1.weight"
  Id input;
};

// In the order of the layers' parts. A parameter that is reached twice keeps its first name.
std::vector<NamedParameter> name_parameters(const lang::Trace& trace, const lang::Value& model);

}  // namespace sx::experiment
