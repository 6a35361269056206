#include "core/lang/value.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/lang/function.hpp"
#include "core/lang/reader.hpp"

namespace sx::lang {
namespace {

const List nil;

std::string show_float(double number) {
  if (std::isnan(number)) return "nan";  // whatever its sign bit
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string show_string(const std::string& string) {
  std::string text = "\"";
  for (const char c : string) {
    const size_t escape = escaped_characters.find(c);
    if (escape != std::string_view::npos) text += '\\';
    text += escape != std::string_view::npos ? escape_letters[escape] : c;
  }
  return text + '"';
}

struct Printer {
  std::string text;
  size_t limit;
  const TensorText& tensor_text;

  void print(const Value& value) { std::visit(*this, static_cast<const Value::variant&>(value)); }

  void operator()(bool truth) { text += truth ? "true" : "false"; }
  void operator()(int64_t number) { text += std::to_string(number); }
  void operator()(double number) { text += show_float(number); }
  void operator()(String string) { text += show_string(*string.text); }
  void operator()(Symbol symbol) { text += *symbol.name; }
  void operator()(Keyword keyword) { text += ':' + *keyword.name; }
  void operator()(Tensor tensor) {
    text += tensor_text ? tensor_text(tensor) : to_string(tensor.type());
  }
  void operator()(const Function* function) { text += "<function " + *function->name + ">"; }
  void operator()(const Record* record) { text += "<" + *record->kind + ">"; }
  void operator()(const List* list) {
    if (list->items.empty()) {
      text += "nil";
      return;
    }
    const bool is_code =
        !list->in_brackets && (list->site != nullptr || list->items[0].is<Symbol>());
    text += is_code ? '(' : '[';
    for (const Value& item : list->items) {
      if (&item != list->items.data()) text += ' ';
      if (text.size() > limit) {
        text += "...";
        break;
      }
      print(item);
    }
    text += is_code ? ')' : ']';
  }
};

template <class Kind, class Member>
bool same(const Value& a, const Value& b, Member Kind::* member) {
  return a.is<Kind>() && b.is<Kind>() && a.get_if<Kind>()->*member == b.get_if<Kind>()->*member;
}

template <class Kind>
bool same(const Value& a, const Value& b) {
  return a.is<Kind>() && b.is<Kind>() && *a.get_if<Kind>() == *b.get_if<Kind>();
}

}  // namespace

Value::Value() : variant(&nil) {}

bool Value::is_nil() const { return list() != nullptr && list()->items.empty(); }

Value Record::operator[](std::string_view name) const {
  const Value* value = find_value(fields->items, Keyword{intern(name)});
  return value == nullptr ? Value() : *value;
}

const Value* find_value(Values pairs, const Value& key) {
  for (size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (same_atom(pairs[i], key)) return &pairs[i + 1];
  }
  return nullptr;
}

bool same_atom(const Value& a, const Value& b) {
  return same(a, b, &Keyword::name) || same(a, b, &Symbol::name) || same(a, b, &String::text) ||
         same(a, b, &Tensor::id) || same<bool>(a, b) || same<int64_t>(a, b) || same<double>(a, b) ||
         same<const List*>(a, b) || same<const Function*>(a, b) || same<const Record*>(a, b);
}

Site site_of(const Value& form) {
  if (const auto* symbol = form.get_if<Symbol>()) return symbol->site;
  if (const auto* keyword = form.get_if<Keyword>()) return keyword->site;
  return form.list() != nullptr ? form.list()->site : nullptr;
}

std::string show(const Value& value, size_t limit, const TensorText& tensor_text) {
  Printer printer{.limit = limit, .tensor_text = tensor_text};
  printer.print(value);
  return printer.text;
}

}  // namespace sx::lang
