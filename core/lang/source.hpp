// Source texts, names and positions. All last as long as the process, so that any graph or error
// may point at them.
#pragma once

#include <sexpgpu/abi.h>

#include <string>
#include <string_view>
#include <vector>

namespace sx::lang {

struct Source {
  std::string file;    // as errors show it
  std::string module;  // as given to `require`; "" for the user's own files
  std::string folder;  // where its relative paths start
  std::string text;
};

// A module's text may join several files, each after a line of a form feed, "; " and its name.
std::vector<Source> files_of(Source source);

const Source& keep(Source source);
const sx_origin* keep(const sx_origin& origin);

// Null for an origin that the reader did not make.
const Source* source_of(const sx_origin& origin);

// Equal names are one pointer.
using Name = const std::string*;
Name intern(std::string_view text);

// Columns count characters, so they skip the later bytes of a UTF-8 sequence.
constexpr bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }
constexpr bool is_control(char byte) { return (byte & 0xe0) == 0 || byte == 0x7f; }

}  // namespace sx::lang
