// Takes a data file as far as a run would.
#pragma once

#include <string>

namespace sx::fuzz {

// Reads the only column, or else "x". The bytes choose the field, the windows and the order.
void read_records(const std::string& encoding, std::string_view bytes);

}  // namespace sx::fuzz
