#include "core/lang/function.hpp"

#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/interpreter.hpp"

namespace sx::lang {
namespace {

// name, (name default) or ((:keyword name) default).
Signature::Option parse_option(const Value& form) {
  if (const auto* symbol = form.get_if<Symbol>()) return {symbol->name, symbol->name, {}};
  if (form.list() == nullptr || form.list()->items.size() != 2) {
    reject(form, "an optional parameter", "a name or (name default)");
  }
  const Values parts = form.list()->items;
  const List* renamed = parts[0].list();
  if (renamed != nullptr && renamed->items.size() == 2) {
    return {as_keyword(renamed->items[0], "a parameter's keyword").name,
            as_symbol(renamed->items[1], "a parameter").name, parts[1]};
  }
  const Name name = as_symbol(parts[0], "a parameter").name;
  return {name, name, parts[1]};
}

// A function written in the language may be given its optional parameters by keyword.
bool takes_keywords(const Function& function) {
  const Signature& signature = *function.signature;
  const bool is_builtin = function.native != nullptr || function.special_form != nullptr;
  return !signature.keys.empty() ||
         (!signature.optional.empty() && signature.rest == nullptr && !is_builtin);
}

// Without &key, any other keyword is an ordinary value.
bool starts_keywords(const Function& function, Values arguments) {
  if (!takes_keywords(function) || arguments.size() < 2 || !arguments[0].is<Keyword>())
    return false;
  const auto is_named = [&](const Signature::Option& option) {
    return same_atom(arguments[0], Keyword{option.keyword});
  };
  return !function.signature->keys.empty() ||
         std::ranges::any_of(function.signature->optional, is_named);
}

std::vector<std::string> keywords_of(const Signature& signature) {
  std::vector<std::string> names;
  for (const auto& option : signature.optional) names.push_back(':' + *option.keyword);
  for (const auto& option : signature.keys) names.push_back(':' + *option.keyword);
  return names;
}

[[noreturn]] void reject_keyword(Interpreter& interpreter, const Function& function, Keyword key) {
  const std::vector<std::string> known = keywords_of(*function.signature);
  std::string advice = did_you_mean(show(key), known);
  if (advice.empty()) {
    advice = "; it takes";
    for (const std::string& name : known) advice += ' ' + name;
  }
  const bool is_internal = function.name->starts_with('%');
  const std::string owner = is_internal ? "this form" : '`' + *function.name + '`';
  throw Error(fmt::format("{} has no keyword {}{}", owner, show(key), advice),
              interpreter.origin(key.site));
}

// The docstring says what the arguments are, which their names alone may not.
[[noreturn]] void reject_call(const Function& function, const std::string& message) {
  Diagnostic error(message);
  std::string docstring(function.docstring);
  std::ranges::replace(docstring, '\n', ' ');
  if (!docstring.empty()) error.rows.push_back({*function.name, docstring});
  throw error;
}

void check_keywords(Interpreter& interpreter, const Function& function, Values pairs,
                    std::span<const Signature::Option> unfilled) {
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const auto* key = pairs[i].get_if<Keyword>();
    if (key == nullptr) {
      reject_call(
          function,
          fmt::format("{} is an argument too many for {}; a shape or several axes go in one list, "
                      "and any option after its :keyword",
                      show(pairs[i]), usage(function)));
    }
    const auto is_named = [&](const auto& option) { return option.keyword == key->name; };
    if (std::ranges::none_of(function.signature->keys, is_named) &&
        std::ranges::none_of(function.signature->optional, is_named)) {
      reject_keyword(interpreter, function, *key);
    }
    const auto& optional = function.signature->optional;
    const auto filled = std::span(optional).first(optional.size() - unfilled.size());
    if (find_value(pairs.first(i), *key) != nullptr || std::ranges::any_of(filled, is_named)) {
      throw Error(show(*key) + " is given twice", interpreter.origin(key->site));
    }
    if (i + 1 == pairs.size()) {
      throw Error(show(*key) + " has no value", interpreter.origin(key->site));
    }
  }
}

}  // namespace

Signature parse_signature(const List& parameters) {
  Signature signature{.written = &parameters};
  std::string_view section;
  for (const Value& form : parameters.items) {
    const auto* symbol = form.get_if<Symbol>();
    if (symbol != nullptr && symbol->name->starts_with('&')) {
      section = *symbol->name;
      const std::vector<std::string> sections{"&optional", "&rest", "&key"};
      if (std::ranges::find(sections, section) == sections.end()) {
        throw Error(fmt::format("unknown `{}`{}", section, did_you_mean(section, sections)));
      }
    } else if (section == "&optional") {
      signature.optional.push_back(parse_option(form));
    } else if (section == "&key") {
      signature.keys.push_back(parse_option(form));
    } else if (section == "&rest") {
      if (signature.rest != nullptr) throw Error("&rest takes one name");
      signature.rest = as_symbol(form, "a parameter").name;
    } else if (symbol != nullptr || (form.list() != nullptr && form.list()->in_brackets)) {
      signature.required.push_back(form);
    } else {
      reject(form, "a parameter before &optional or &key", "a name");
    }
  }
  return signature;
}

std::string usage(const Function& function) {
  std::string text = "(" + *function.name;
  for (const Value& parameter : function.signature->written->items) {
    const bool has_default = parameter.list() != nullptr && !parameter.list()->in_brackets;
    if (has_default) {
      const Signature::Option option = parse_option(parameter);
      text += fmt::format(" ({} {})", *option.keyword, show(option.default_form));
    } else {
      text += ' ' + show(parameter);
    }
  }
  return text + ")";
}

std::string explain(const Function& function) {
  std::string text = usage(function);
  if (!function.docstring.empty()) text += "\n  ";
  for (const char letter : function.docstring)
    text += letter == '\n' ? "\n  " : std::string{letter};
  return text;
}

void check_argument_count(const Function& function, size_t count) {
  const Signature& signature = *function.signature;
  const size_t fewest = signature.required.size();
  const size_t most = fewest + signature.optional.size();
  const bool is_open = signature.rest != nullptr || takes_keywords(function);
  if (count >= fewest && (is_open || count <= most)) return;
  const size_t bound = count < fewest ? fewest : most;
  const char* how = fewest == most && !is_open ? "" : count < fewest ? "at least " : "at most ";
  reject_call(function, fmt::format("{} takes {}{} argument{}, not {}", usage(function), how, bound,
                                    bound == 1 ? "" : "s", count));
}

Scope bind_arguments(Interpreter& interpreter, const Function& function, Values arguments) {
  const Signature& signature = *function.signature;
  Heap& heap = interpreter.heap;
  Scope scope = function.scope;
  for (const Value& pattern : signature.required) {
    scope = bind_pattern(interpreter, scope, pattern, arguments.front());
    arguments = arguments.subspan(1);
  }

  std::span<const Signature::Option> unfilled = signature.optional;
  while (!unfilled.empty() && !arguments.empty() && !starts_keywords(function, arguments)) {
    // As a value, the :dim of (softmax x :dim 1) would leave the 1 with no parameter.
    if (const auto* key = arguments.front().get_if<Keyword>();
        key != nullptr && takes_keywords(function) && unfilled.size() == 1 &&
        arguments.size() > 1 && !arguments[1].is<Keyword>()) {
      reject_keyword(interpreter, function, *key);
    }
    scope = heap.bind(scope, unfilled.front().variable, arguments.front());
    unfilled = unfilled.subspan(1);
    arguments = arguments.subspan(1);
  }
  if (takes_keywords(function)) check_keywords(interpreter, function, arguments, unfilled);

  const auto bind_option = [&](const Signature::Option& option) {
    const Value* given = find_value(arguments, Keyword{option.keyword});
    if (given != nullptr && same_atom(option.default_form, true) && is_zero(*given) &&
        !scope.module->source->module.empty())
      reject(*given, ':' + *option.keyword, "true or false");
    scope = heap.bind(scope, option.variable,
                      given != nullptr ? *given : interpreter.evaluate(option.default_form, scope));
  };
  std::ranges::for_each(unfilled, bind_option);
  if (signature.rest != nullptr) scope = heap.bind(scope, signature.rest, heap.copy(arguments));
  std::ranges::for_each(signature.keys, bind_option);
  return scope;
}

Scope bind_pattern(Interpreter& interpreter, Scope scope, const Value& pattern,
                   const Value& value) {
  if (pattern.list() == nullptr || !pattern.list()->in_brackets) {
    return interpreter.heap.bind(scope, as_symbol(pattern, "a variable").name, value);
  }
  const Values parts = pattern.list()->items;
  if (value.list() == nullptr || value.list()->items.size() != parts.size()) {
    throw Error(fmt::format("{} does not match {}", show(value), show(pattern)),
                interpreter.origin(site_of(pattern)));
  }
  interpreter.heap.spend(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    scope = bind_pattern(interpreter, scope, parts[i], value.list()->items[i]);
  }
  return scope;
}

}  // namespace sx::lang
