// Functions, and the scopes that they close over.
#pragma once

#include <optional>

#include "core/lang/value.hpp"

namespace sx::lang {

class Interpreter;
struct Module;

struct Binding {
  Name name;
  Value value;
  const Binding* outer;
};

struct Scope {
  Module* module = nullptr;
  const Binding* locals = nullptr;
};

// A parameter list, such as (x &optional axis &key (eps 1e-5)).
struct Signature {
  struct Option {
    Name keyword;
    Name variable;
    Value default_form;
  };

  std::vector<Value> required;  // symbols, or [patterns]
  std::vector<Option> optional;
  Name rest = nullptr;
  std::vector<Option> keys;
  const List* written = nullptr;
};

Signature parse_signature(const List& parameters);

using Native = Value (*)(Interpreter&, Values arguments);
using SpecialForm = Value (*)(Interpreter&, Values forms, Scope);

struct Function {
  Name name;
  const Signature* signature;
  std::string_view docstring;
  bool is_macro = false;

  // One of these three.
  Native native = nullptr;
  SpecialForm special_form = nullptr;
  Values body;

  Scope scope;
};

// "(name parameters...)"
std::string usage(const Function& function);

// The usage, then the docstring.
std::string explain(const Function& function);

// Throws unless `function` can take that many arguments.
void check_argument_count(const Function& function, size_t count);

// The function's scope with its parameters bound.
Scope bind_arguments(Interpreter& interpreter, const Function& function, Values arguments);

// Binds a symbol to `value`, or each symbol of a [pattern] to its part of it.
Scope bind_pattern(Interpreter& interpreter, Scope scope, const Value& pattern, const Value& value);

}  // namespace sx::lang
