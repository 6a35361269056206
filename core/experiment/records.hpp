// Checks the prelude's descriptions of loaders and runs, and gives them as plain structs.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/lang/value.hpp"

namespace sx::experiment {

data::LoaderSpec to_loader(const lang::Record& loader);
data::TokenizerSpec to_tokenizer(const lang::Record& tokenizer);
Settings to_settings(const lang::Record& run);

}  // namespace sx::experiment
