#include "core/lang/diagnostic.hpp"

#include <fmt/core.h>

#include <sexpgpu/graph.hpp>

#include "core/lang/source.hpp"

namespace sx::lang {
namespace {

constexpr size_t widest_excerpt = 160;

struct Palette {
  std::string_view bold, red, cyan, plain;
};

std::string_view line_of(std::string_view text, uint32_t number) {
  for (uint32_t line = 1; line < number; ++line) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

std::string excerpt(const sx_origin& origin, const Palette& palette) {
  const Source* source = source_of(origin);
  if (source == nullptr) return "";
  const size_t first = origin.column < widest_excerpt ? 1 : origin.column - widest_excerpt / 2;
  std::string shown;
  std::string indent;
  std::string underline = "^";
  size_t column = 0;
  for (const char byte : line_of(source->text, origin.line)) {
    if (starts_character(byte)) ++column;
    if (column < first) continue;
    if (column >= first + widest_excerpt) break;
    shown += is_control(byte) && byte != '\t' ? '?' : byte;
    if (!starts_character(byte)) continue;
    if (column < origin.column) indent += byte == '\t' ? '\t' : ' ';
    if (column > origin.column && column < origin.column + origin.length) underline += '~';
  }
  const std::string number = fmt::format("{:5}", origin.line);
  return fmt::format("{} | {}\n{} | {}{}{}{}\n", number, shown, std::string(number.size(), ' '),
                     indent, palette.red, underline, palette.plain);
}

std::string place(const sx_origin* origin, const Palette& palette) {
  if (origin == nullptr) return "";
  return fmt::format("{}{}:{} ", palette.bold, position_of(*origin), palette.plain);
}

std::string details(const Diagnostic& error, const Palette& palette) {
  size_t width = 0;
  for (const auto& row : error.rows) width = std::max(width, row.name.size());
  std::string text;
  for (const auto& row : error.rows)
    text += fmt::format("  {:{}}  {}\n", row.name, width, row.value);
  for (const auto& note : error.notes) {
    const std::string at = place(note.origin, palette);
    if (at == place(error.origin, palette)) continue;  // the excerpt has shown it
    text += fmt::format("{}{}note:{} {}\n", at, palette.cyan, palette.plain, note.text);
  }
  return text;
}

// The innermost plugin among the calls that led here, unless it is sexpgpu's own.
std::string plugin_note(const sx_origin* origin, const Palette& palette) {
  for (; origin != nullptr; origin = origin->caller) {
    const Source* source = origin->in_library != 0 ? source_of(*origin) : nullptr;
    if (source == nullptr || source->module.starts_with("sexpgpu/")) continue;
    return fmt::format("{}note:{} this came from the plugin {}\n", palette.cyan, palette.plain,
                       source->file);
  }
  return "";
}

}  // namespace

std::string position_of(const sx_origin& origin) {
  const sx_origin& form = *user_origin(&origin);
  return fmt::format("{}:{}:{}", form.file, form.line, form.column);
}

std::string render(const Error& error, bool colour) {
  const Palette palette =
      colour ? Palette{"\x1b[1m", "\x1b[1;31m", "\x1b[1;36m", "\x1b[0m"} : Palette{};
  std::string text = fmt::format("{}{}error:{} {}\n", place(error.origin, palette), palette.red,
                                 palette.plain, error.what());
  if (error.origin != nullptr) text += excerpt(*user_origin(error.origin), palette);
  if (const auto* more = dynamic_cast<const Diagnostic*>(&error)) text += details(*more, palette);
  return text + plugin_note(error.origin, palette);
}

}  // namespace sx::lang
