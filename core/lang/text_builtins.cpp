// Text, names, docstrings and errors.
#include <fmt/core.h>

#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/sizes.hpp"
#include "support/text.hpp"

namespace sx::lang {
namespace {

std::string joined(Heap& heap, Values parts, std::string_view separator,
                   const TensorText& tensor_text = {}) {
  constexpr size_t longest_part = 10'000;
  std::string text;
  for (const Value& part : parts) {
    const std::string shown =
        part.is<String>() ? as_string(part, "") : show(part, longest_part, tensor_text);
    heap.spend(shown.size());
    text.append(&part == parts.data() ? "" : separator).append(shown);
  }
  return text;
}

Value string(Interpreter& interpreter, Values parts) {
  return String{intern(joined(interpreter.heap, parts, ""))};
}

Value show_value(Interpreter& interpreter, Values arguments) {
  const std::string text = show(arguments[0]);
  interpreter.heap.spend(text.size());
  return String{intern(text)};
}

Value print(Interpreter& interpreter, Values parts) {
  if (interpreter.is_quiet) return parts.back();
  fmt::print(stderr, "{}\n", joined(interpreter.heap, parts, " ", interpreter.tensor_text));
  return parts.back();
}

Value characters(Interpreter& interpreter, Values arguments) {
  const std::string_view text = as_string(arguments[0], "what is split into characters");
  interpreter.heap.spend(text.size());
  std::vector<Value> all;
  for (size_t start = 0, end = 1; start < text.size(); ++end) {
    if (end < text.size() && !starts_character(text[end])) continue;
    all.emplace_back(String{intern(text.substr(start, end - start))});
    start = end;
  }
  return interpreter.heap.list(std::move(all));
}

Value keyword(Interpreter& interpreter, Values arguments) {
  if (arguments[0].is<Keyword>()) return arguments[0];
  // Keywords name metrics and parameters in files, so they hold only what the reader would take.
  const std::string name = joined(interpreter.heap, arguments, "");
  for (std::string_view rest = name; !rest.empty();) {
    const size_t length = support::character_length(rest);
    if (length == 0 || is_control(rest.front())) {
      throw Error("a keyword must be UTF-8 text, with no control character");
    }
    rest.remove_prefix(length);
  }
  return Keyword{intern(name)};
}

Value gensym(Interpreter&, Values) {
  static int64_t made = 0;
  return Symbol{intern(fmt::format("%gensym {}", ++made))};  // no name that is read has a space
}

Value parameter_names(Interpreter& interpreter, Values arguments) {
  as_list(arguments[0], "the parameters");
  const Signature& signature = *interpreter.heap.signature(*arguments[0].list());
  std::vector<Value> names;
  for (const Value& name : signature.required) names.emplace_back(as_symbol(name, "a parameter"));
  for (const auto& option : signature.optional) names.emplace_back(Symbol{option.variable});
  if (signature.rest != nullptr) names.emplace_back(Symbol{signature.rest});
  for (const auto& option : signature.keys) names.emplace_back(Symbol{option.variable});
  return interpreter.heap.list(std::move(names));
}

Value docstring(Interpreter&, Values arguments) {
  const Function* function = arguments[0].function();
  if (function == nullptr) reject(arguments[0], "what has a docstring", "a function");
  return function->docstring.empty() ? Value() : String{intern(function->docstring)};
}

Value doc(Interpreter&, Values arguments) {
  if (arguments[0].function() == nullptr) reject(arguments[0], "what `doc` explains", "a function");
  return String{intern(explain(*arguments[0].function()))};
}

Value fail(Interpreter& interpreter, Values arguments) {
  Diagnostic error(as_string(arguments[0], "a message"));
  const Values shown = as_pairs(arguments[1], ":show");
  for (size_t i = 0; i < shown.size(); i += 2) {
    error.rows.push_back(
        {*as_keyword(shown[i], "").name, joined(interpreter.heap, shown.subspan(i + 1, 1), "")});
  }
  const Values blamed = as_list(arguments[2], ":blame");
  for (size_t i = 0; i + 1 < blamed.size(); i += 2) {
    const Tensor tensor = as_tensor(blamed[i], "what is blamed");
    note_size(error, interpreter.trace, tensor.id, as_axis(blamed[i + 1], tensor.type()));
  }
  throw error;
}

}  // namespace

std::span<const Builtin> text_builtins() {
  static constexpr Builtin table[] = {
      {"(string &rest parts)", "The values as text, end to end.", string},
      {"(show value)", "The value as it is written, for a message: a string keeps its quotes.",
       show_value},
      {"(print value &rest more)", "Shows the values on stderr, and gives the last.", print},
      {"(characters text)", "A list of strings, one for each character.", characters},
      {"(keyword name)", "The keyword with that symbol's or string's name.", keyword},
      {"(gensym)", "A new symbol, for a macro to bind.", gensym},
      {"(%parameter-names parameters)", "The variables of a parameter list.", parameter_names},
      {"(docstring function)", "A function's or macro's docstring, or nil.", docstring},
      {"(doc function)", "A function's or macro's signature and docstring, as text.", doc},
      {"(%fail message show blame)", "Stops with an error; see `shape-error`.", fail}};
  return table;
}

}  // namespace sx::lang
