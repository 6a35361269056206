// What each fuzzer defines, and what they share.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/host/plugins.hpp"

namespace sx::fuzz {

namespace fs = std::filesystem;

// Inputs to start from.
std::vector<std::string> seeds();

// It may refuse the input with an Error. Any other exception is a finding.
void parse(std::string_view input);

template <class Action>
void unless_refused(const Action& action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

host::Plugins& plugins();

// Returns the file's path, which is in a temporary folder.
fs::path write_scratch(const fs::path& name, std::string_view bytes);

std::string read_file(const fs::path& path);

// Whether a path in this text could lead out of the temporary folder.
bool may_lead_outside(std::string_view text);

// Mutations would seldom keep a header's length right. So where the `width` bytes at `place` are
// zero, this puts there the length of the line that follows them.
std::string with_header_length(std::string_view input, size_t place, size_t width);

// A safetensors file in that form.
std::string without_header_length(std::string_view file);

template <class Element>
std::string bytes_of(const std::vector<Element>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

}  // namespace sx::fuzz
