// The --set values that a run's weights need: those that change what the model computes, though no
// parameter's name or shape shows it, such as the number of heads.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace sx::lang {
struct Module;
}

namespace sx::experiment {

// Each value as it was typed, by the name of its defvar.
using ModelSettings = std::map<std::string, std::string>;

// Those of `stored` that the file defines otherwise, with no --set to say that this is meant, each
// as NAME=VALUE. Their texts come from a weights file, so they are never evaluated.
std::vector<std::string> forgotten_settings(const ModelSettings& stored, const lang::Module& file);

}  // namespace sx::experiment
