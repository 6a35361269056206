// Guesses what a misspelt word was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sx {

// "; did you mean `x`?" for the nearest of `known`, or "" if none is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& known);

// The same, but if none is near, "; found: a, b" for all of them.
std::string nearest_or_all(std::string_view word, const std::vector<std::string>& known);

}  // namespace sx
