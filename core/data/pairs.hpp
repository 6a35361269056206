// Prompts and completions, for fine-tuning.
#pragma once

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

inline constexpr int32_t ignored_label = -100;

// `texts` gives the prompt's ids, then the completion's, as i32. Each field is one of two columns:
// "tokens" is those and the end of text, which also pads, and "labels" is the same but for the
// prompt and the padding, which it ignores.
SourcePointer pairs(SourcePointer texts, const PairsSpec& spec, int32_t end_of_text,
                    std::vector<FieldSpec> fields, const sx_origin* origin);

}  // namespace sx::data
