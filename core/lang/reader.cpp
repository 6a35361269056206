#include "core/lang/reader.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/lang/diagnostic.hpp"
#include "core/lang/limits.hpp"
#include "support/text.hpp"

namespace sx::lang {
namespace {

constexpr std::string_view blanks = " \t\n\f";
constexpr std::string_view punctuation = "()[]\";'`,";

// Unicode's other spaces, which web pages indent with, and the mark that joined files have inside.
constexpr std::string_view wide_blanks =
    "\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f"
    "\u205f\u3000\ufeff";

constexpr std::string_view curly_quote = "this is a curly quote; strings take straight ones: \"";

// What word processors and other languages leave behind, and would otherwise pass for a name.
constexpr std::pair<std::string_view, std::string_view> strays[] = {
    {"\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb", curly_quote},
    {"\u00ad\u200b\u200e\u200f\u2060", "there is an invisible character here; delete it"},
    {"\u2212", "this is a typeset minus sign; use a plain one: -"},
    {"\u2010\u2011\u2013\u2014", "this is a typeset dash; use a plain one: -"},
    {"\uff08\uff09\uff1a\uff1b", "this is a full-width character; use a plain one"},
    {"{}", "braces mean nothing here; a list is written [a b]"}};

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_one_of(std::string_view character, std::string_view set) {
  return !character.empty() && set.find(character) != std::string_view::npos;
}

// Keeps "inf", "nan" and "-" as names.
bool starts_like_number(std::string_view token) {
  if (token.starts_with('-') || token.starts_with('+')) token.remove_prefix(1);
  if (token.starts_with('.')) token.remove_prefix(1);
  return !token.empty() && token.front() >= '0' && token.front() <= '9';
}

class Reader {
 public:
  Reader(const Source& source, Heap& heap) : source_(source), heap_(heap), rest_(source.text) {}

  std::vector<Value> read_all() {
    std::vector<Value> forms;
    while (skip_blanks()) forms.push_back(read_form(1));
    return forms;
  }

 private:
  struct Position {
    uint32_t line = 1, column = 1, offset = 0;
  };

  char take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '\n') {
      at_ = {at_.line + 1, 1, at_.offset + 1};
    } else if (starts_character(c)) {
      at_ = {at_.line, at_.column + 1, at_.offset + 1};
    }
    return c;
  }

  // Empty where the text is not UTF-8.
  std::string_view peek() const { return rest_.substr(0, support::character_length(rest_)); }

  std::string_view take_character() {
    const std::string_view character = peek();
    if (character.empty()) fail(at_, "this is not UTF-8; save the file in that encoding");
    for (size_t i = 0; i < character.size(); ++i) take();
    return character;
  }

  bool is_at_blank() const {
    return is_one_of(rest_.front(), blanks) ||
           (uint8_t(rest_.front()) >= 0x80 && is_one_of(peek(), wide_blanks));
  }

  // Returns whether anything is left. A comment may be in any encoding.
  bool skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.front() == ';') {
        while (!rest_.empty() && take() != '\n') continue;
      } else if (is_at_blank()) {
        take_character();
      } else {
        return true;
      }
    }
    return false;
  }

  Site site(Position start, uint32_t length, const char* callee = "") const {
    return keep(sx_origin{sizeof(sx_origin), start.line, start.column, length,
                          !source_.module.empty(), source_.file.c_str(), callee, nullptr});
  }
  Site site_since(Position start, const char* callee = "") const {
    return site(start, at_.offset - start.offset, callee);
  }
  [[noreturn]] void fail(Position at, std::string_view message) const {
    throw Error(std::string(message), site(at, 1));
  }

  Value read_form(int depth) {
    if (depth >= limits::nesting) {
      fail(at_, fmt::format("lists are nested more than {} deep", limits::nesting));
    }
    switch (rest_.front()) {
      case '(': return read_list(')', depth);
      case '[': return read_list(']', depth);
      case ')':
      case ']': fail(at_, fmt::format("this `{}` closes nothing", rest_.front()));
      case '"': return read_string();
      case '\'': return read_prefixed("'", "quote", depth);
      case '`': return read_prefixed("`", "quasiquote", depth);
      case ',':
        return rest_.starts_with(",@") ? read_prefixed(",@", "unquote-splicing", depth)
                                       : read_prefixed(",", "unquote", depth);
      default: return read_atom();
    }
  }

  Value read_list(char closer, int depth) {
    const Position start = at_;
    const char opener = take();
    std::vector<Value> items;
    while (skip_blanks() && !is_one_of(rest_.front(), ")]")) {
      items.push_back(read_form(depth + 1));
      if (rest_.starts_with(',') && starts_like_number(rest_.substr(1, 1)))
        fail(at_, "a number has no commas, and items are separated by spaces alone");
    }
    if (rest_.empty()) {
      throw UnfinishedForm(fmt::format("this `{0}` is never closed; add its `{1}`", opener, closer),
                           site(start, 1));
    }
    if (rest_.front() != closer) {
      Diagnostic error(fmt::format("expected `{}`, not `{}`", closer, rest_.front()), site(at_, 1));
      error.notes.push_back({fmt::format("to close this `{}`", opener), site(start, 1)});
      throw error;
    }
    take();
    const bool in_brackets = opener == '[';
    const Symbol* head = items.empty() || in_brackets ? nullptr : items[0].get_if<Symbol>();
    const Site whole = site_since(start, head == nullptr ? "" : head->name->c_str());
    return heap_.list(std::move(items), whole, in_brackets);
  }

  Value read_prefixed(std::string_view prefix, std::string_view name, int depth) {
    const Position start = at_;
    for (size_t i = 0; i < prefix.size(); ++i) take();
    if (!skip_blanks() || is_one_of(rest_.front(), ")]")) {
      fail(start, fmt::format("nothing follows this {}{}", prefix,
                              prefix == "'" ? "; a string takes double quotes" : ""));
    }
    const Value form = read_form(depth + 1);
    return heap_.list({Symbol{intern(name)}, form}, site_since(start));
  }

  Value read_string() {
    const Position start = at_;
    take();
    std::string text;
    while (!rest_.empty()) {
      const Position here = at_;
      const std::string_view character = take_character();
      if (character == "\"") return String{intern(text)};
      if (character == "\\" && !rest_.empty()) {
        const size_t escape = escape_letters.find(take());
        if (escape == std::string_view::npos) fail(here, R"(the escapes are \n, \t, \" and \\)");
        text += escaped_characters[escape];
        continue;
      }
      if (character[0] == '\0') fail(here, "this is not text: it has a control character");
      if (character == "\u201d" && !false_closer_ && text.find("\u201c") == std::string::npos) {
        false_closer_ = here;
      }
      text += character;
    }
    if (false_closer_) fail(*false_closer_, curly_quote);
    throw UnfinishedForm("this string is never closed", site(start, 1));
  }

  Value read_atom() {
    const Position start = at_;
    std::string token;
    while (!rest_.empty() && !is_at_blank() && !is_one_of(rest_.front(), punctuation)) {
      if (is_control(rest_.front())) fail(at_, "this is not text: it has a control character");
      if (uint8_t(rest_.front()) >= '{') {
        for (const auto& [characters, message] : strays) {
          if (is_one_of(peek(), characters)) fail(at_, message);
        }
      }
      token += take_character();
    }
    if (starts_like_number(token)) {
      if (const auto integer = parse<int64_t>(token, start)) return *integer;
      if (const auto number = parse<double>(token, start)) return *number;
    }
    if (token == "nil") return {};
    if (token == "true" || token == "false") return token == "true";
    if (token.starts_with(':')) return Keyword{intern(token.substr(1)), site_since(start)};
    return Symbol{intern(token), site_since(start)};
  }

  template <class Number>
  std::optional<Number> parse(std::string_view token, Position start) const {
    if (token.starts_with('+')) token.remove_prefix(1);
    Number number{};
    const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
    if (end != token.data() + token.size()) return std::nullopt;
    if (error != std::errc()) throw Error("this number is out of range", site_since(start));
    return number;
  }

  const Source& source_;
  Heap& heap_;
  std::string_view rest_;
  Position at_;
  std::optional<Position> false_closer_;  // a curly quote that may be meant to end a string
};

}  // namespace

std::vector<Value> read(const Source& source, Heap& heap) {
  return Reader(source, heap).read_all();
}

}  // namespace sx::lang
