// Environment variables. One that is not set reads as empty.
#pragma once

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace sx::support {

inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Its entries, which colons separate.
inline std::vector<std::string> listed_in(const char* name) {
  std::istringstream list(variable(name));
  std::vector<std::string> entries;
  for (std::string entry; getline(list, entry, ':');) entries.push_back(entry);
  return entries;
}

}  // namespace sx::support
