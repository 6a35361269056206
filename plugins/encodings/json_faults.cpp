#include "plugins/encodings/json_faults.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "support/text.hpp"

namespace sx::encodings {
namespace {

constexpr std::string_view first_half = "89abAB";
constexpr std::string_view second_half = "cdefCDEF";
constexpr size_t escape_length = 6;

bool starts_with_surrogate(std::string_view text, std::string_view half) {
  return text.size() >= escape_length && (text.starts_with("\\ud") || text.starts_with("\\uD")) &&
         half.find(text[3]) != std::string_view::npos;
}

// The next few bytes of a line, and what takes their place.
struct Piece {
  size_t length;
  std::string strict;
};

Piece piece_of_string(std::string_view rest) {
  const bool is_first = starts_with_surrogate(rest, first_half);
  if (is_first && starts_with_surrogate(rest.substr(escape_length), second_half)) {
    return {2 * escape_length, std::string(rest.substr(0, 2 * escape_length))};
  }
  if (is_first || starts_with_surrogate(rest, second_half)) return {escape_length, "\\ufffd"};
  const std::string_view plain = rest.substr(0, rest[0] == '\\' ? 2 : 1);
  return {plain.size(), std::string(plain)};
}

Piece piece_outside_strings(std::string_view rest) {
  const std::string_view word =
      rest.substr(0, std::max<size_t>(1, rest.find_first_of("\"{}[],: \t\r")));
  if (word == "NaN" || word == "Infinity" || word == "-Infinity") return {word.size(), "null"};
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), integer);
  const bool is_huge = end == word.end() && error == std::errc::result_out_of_range;
  return {word.size(), std::string(word) + (is_huge ? ".0" : "")};
}

// Such as "[code] where: syntax error while parsing value - invalid literal; last read: 'T'".
std::string_view reason_in(std::string_view message) {
  message = message.substr(0, message.find("; last read"));
  return message.substr(message.find(" - ") + 3);
}

}  // namespace

std::string as_strict_json(std::string_view line) {
  std::string text;
  for (bool in_string = false; !line.empty();) {
    const Piece piece = in_string ? piece_of_string(line) : piece_outside_strings(line);
    if (line[0] == '"') in_string = !in_string;
    text += piece.strict;
    line.remove_prefix(piece.length);
  }
  return text;
}

std::string json_fault(std::string_view line) {
  if (const char* kind = support::foreign_kind(line)) {
    return fmt::format("the data is {}, not UTF-8 text", kind);
  }
  if (line.find("}\r{") != std::string_view::npos) {
    return "the lines end in CR alone; they must end in LF or CRLF";
  }
  try {
    const auto keep_nothing = [](int, nlohmann::json::parse_event_t, nlohmann::json&) {
      return false;
    };
    std::ignore = nlohmann::json::parse(line, keep_nothing);
  } catch (const nlohmann::json::out_of_range&) {
    return "a number is too large even for a double";
  } catch (const nlohmann::json::parse_error& fault) {
    if (fault.byte > line.size()) {
      return "the line ends before its object does: the file is cut short, or objects span lines; "
             "`jq -c .` puts each on one";
    }
    return fmt::format("each line must be one JSON object, but at {:?}: {}",
                       excerpt(line.substr(fault.byte - 1)), reason_in(fault.what()));
  }
  return "";
}

std::string excerpt(std::string_view text) {
  size_t length = 40;
  if (text.size() <= length) return std::string(text);
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (length > 0 && continues_character(text[length])) --length;
  return std::string(text.substr(0, length)) + "...";
}

}  // namespace sx::encodings
