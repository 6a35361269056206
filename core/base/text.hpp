// Small things to do with a user's text.
#pragma once

#include <string>
#include <utility>

namespace sx {

// "cuda:1" is ("cuda", "1"), and "cpu" is ("cpu", "").
std::pair<std::string, std::string> split_at_colon(const std::string& text);

// Quoted and escaped.
std::string as_json_string(const std::string& text);

// With U+FFFD in place of what is not UTF-8, just as our JSON files have it.
std::string as_valid_utf8(const std::string& text);

}  // namespace sx
