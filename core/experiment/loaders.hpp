// Checks the prelude's descriptions of loaders and tokenizers, and gives them as plain structs.
#pragma once

#include "core/data/spec.hpp"
#include "core/lang/value.hpp"

namespace sx::experiment {

data::LoaderSpec to_loader(const lang::Record& loader);

// Evaluation counts every record once, so the parts of a mixture come in turn.
data::LoaderSpec to_eval_loader(const lang::Record& loader);

data::TokenizerSpec to_tokenizer(const lang::Record& tokenizer);

}  // namespace sx::experiment
