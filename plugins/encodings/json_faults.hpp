// The slow path, for a line that is not strict JSON.
#pragma once

#include <string>
#include <string_view>

namespace sx::encodings {

// Rewrites what Python's json module writes beyond what simdjson reads. NaN and the infinities
// become null, an integer of over 64 bits a real number, and half a surrogate pair U+FFFD.
std::string as_strict_json(std::string_view line);

// What is wrong with `line`, and where; "" if it is JSON.
std::string json_fault(std::string_view line);

// The start of `text`, for a message.
std::string excerpt(std::string_view text);

}  // namespace sx::encodings
