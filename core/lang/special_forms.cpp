// The forms that do not evaluate all their operands.
#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/reader.hpp"

namespace sx::lang {
namespace {

bool test(Interpreter& interpreter, const Value& form, Scope scope) {
  const Value value = interpreter.evaluate(form, scope);
  return interpreter.blaming(site_of(form), [&] { return is_true(value); });
}

Value if_form(Interpreter& interpreter, Values forms, Scope scope) {
  if (test(interpreter, forms[0], scope)) return interpreter.evaluate(forms[1], scope);
  return interpreter.evaluate_all(forms.subspan(2), scope);
}

Value cond_form(Interpreter& interpreter, Values clauses, Scope scope) {
  interpreter.heap.spend(clauses.size());
  for (const Value& clause : clauses) {
    const Values forms = one_or_many(clause);
    if (forms.size() < 2) reject(clause, "a clause of `cond`", "(test form...)");
    if (test(interpreter, forms[0], scope))
      return interpreter.evaluate_all(forms.subspan(1), scope);
  }
  return {};
}

// `and` stops at the first false value, and `or` at the first true one.
template <bool stop_at>
Value short_circuit(Interpreter& interpreter, Values forms, Scope scope) {
  interpreter.heap.spend(forms.size());
  Value value = !stop_at;
  for (const Value& form : forms) {
    value = interpreter.evaluate(form, scope);
    if (&form != &forms.back() && is_true(value) == stop_at) break;
  }
  return value;
}

Value progn_form(Interpreter& interpreter, Values forms, Scope scope) {
  return interpreter.evaluate_all(forms, scope);
}

// A value of `let`. `inner` has the earlier bindings, which it does not see.
Value evaluate_beside(Interpreter& interpreter, const Value& form, Scope outer, Scope inner) {
  try {
    return interpreter.evaluate(form, outer);
  } catch (const Error& error) {
    for (const Binding* earlier = inner.locals; earlier != outer.locals; earlier = earlier->outer) {
      const std::string unknown = fmt::format("unknown name `{}`", *earlier->name);
      if (!std::string_view(error.what()).starts_with(unknown)) continue;
      throw Error(unknown + "; for a binding to see the earlier ones, use `let*`", error.origin);
    }
    throw;
  }
}

template <bool in_sequence>
Value let_form(Interpreter& interpreter, Values forms, Scope outer) {
  Scope inner = outer;
  for (const Value& binding : as_list(forms[0], "the bindings")) {
    const Values parts = one_or_many(binding);
    if (parts.size() != 2) reject(binding, "each binding", "(name value), as in (let ((x 1)) ...)");
    const Value value = in_sequence ? interpreter.evaluate(parts[1], inner)
                                    : evaluate_beside(interpreter, parts[1], outer, inner);
    inner = bind_pattern(interpreter, inner, parts[0], value);
  }
  return interpreter.evaluate_all(forms.subspan(1), inner);
}

// `forms` are the parameters, perhaps a docstring, and the body.
Function closure(Interpreter& interpreter, Name name, Values forms, Scope scope) {
  if (forms[0].list() == nullptr) reject(forms[0], "the parameters", "a list");
  Function function{.name = name,
                    .signature = interpreter.heap.signature(*forms[0].list()),
                    .body = forms.subspan(1),
                    .scope = scope};
  if (function.body.size() > 1 && function.body[0].is<String>()) {
    function.docstring = as_string(function.body[0], "a docstring");
    function.body = function.body.subspan(1);
  }
  return function;
}

Value lambda_form(Interpreter& interpreter, Values forms, Scope scope) {
  static const Name anonymous = intern("lambda");
  return interpreter.heap.function(closure(interpreter, anonymous, forms, scope));
}

template <bool is_macro>
Value define_function(Interpreter& interpreter, Values forms, Scope scope) {
  if (forms[0].list() != nullptr) {
    reject(forms[0], "what is defined", "a name, as in (defun f (x) ...)");
  }
  const Symbol symbol = as_symbol(forms[0], "what is defined");
  Function function = closure(interpreter, symbol.name, forms.subspan(1), scope);
  function.is_macro = is_macro;
  interpreter.modules.define(*scope.module, symbol, interpreter.heap.function(function));
  return symbol;
}

// The form that --set puts in place of `original`. A string needs no quotes, which a shell eats.
Value replacement(Interpreter& interpreter, const Module& module, const std::string& name,
                  const std::string& text, const Value& original) {
  if (original.is<String>() && !text.starts_with('"')) return String{intern(text)};
  const Source& source = keep(Source{"--set " + name, "", module.source->folder, text});
  const std::vector<Value> forms = read(source, interpreter.heap);
  if (forms.size() != 1) {
    throw UsageError(fmt::format(
        "--set {} needs one value, such as 1000, 0.5 or the list [1 2], not `{}`", name, text));
  }
  // Another number may well replace `false`, as a setting that was off.
  if (original.is<bool>() && is_zero(forms[0])) {
    throw UsageError(fmt::format("--set {} takes true or false, not `{}`", name, text));
  }
  return forms[0];
}

Value defvar_form(Interpreter& interpreter, Values forms, Scope scope) {
  const Symbol symbol = as_symbol(forms[0], "what is defined");
  std::string_view docstring;
  if (forms.size() > 2) docstring = as_string(forms[2], "what follows the value");
  Value form = forms[1];
  if (const auto given = scope.module->overrides.extract(*symbol.name)) {
    form = replacement(interpreter, *scope.module, given.key(), given.mapped(), form);
    scope.module->replaced[given.key()] = given.mapped();
  }
  interpreter.modules.define(*scope.module, symbol, interpreter.evaluate(form, scope), docstring);
  return symbol;
}

Value local_form(Interpreter&, Values forms, Scope scope) {
  const Name name = as_symbol(forms[0], "a variable").name;
  for (const Binding* local = scope.locals; local != nullptr; local = local->outer) {
    if (local->name == name) return local->value;
  }
  return {};
}

Value quote_form(Interpreter&, Values forms, Scope) { return forms[0]; }

// The operand of (name operand), else null.
const Value* operand_of(std::string_view name, const Value& form) {
  const List* list = form.list();
  if (list == nullptr || list->in_brackets || list->items.size() != 2) return nullptr;
  const auto* head = list->items[0].get_if<Symbol>();
  return head != nullptr && *head->name == name ? &list->items[1] : nullptr;
}

// `level` counts the backquotes around `form` that no comma has undone.
Value fill_template(Interpreter& interpreter, const Value& form, Scope scope, int level) {
  if (form.list() == nullptr) return form;
  const Value* unquoted = operand_of("unquote", form);
  if (unquoted != nullptr && level == 1) return interpreter.evaluate(*unquoted, scope);
  if (unquoted != nullptr || operand_of("unquote-splicing", form) != nullptr) --level;
  if (operand_of("quasiquote", form) != nullptr) ++level;
  if (level == 0) throw Error(",@ needs a list around it to splice into");

  std::vector<Value> items;
  for (const Value& item : form.list()->items) {
    const Value* spliced = level == 1 ? operand_of("unquote-splicing", item) : nullptr;
    if (spliced == nullptr) {
      items.push_back(fill_template(interpreter, item, scope, level));
      continue;
    }
    const Values more = as_list(interpreter.evaluate(*spliced, scope), "what follows ,@");
    interpreter.heap.spend(more.size());
    items.insert(items.end(), more.begin(), more.end());
  }
  return interpreter.heap.list(std::move(items), form.list()->site, form.list()->in_brackets);
}

Value quasiquote_form(Interpreter& interpreter, Values forms, Scope scope) {
  return fill_template(interpreter, forms[0], scope, 1);
}

Value stray_comma(Interpreter&, Values, Scope) {
  throw Error("a comma belongs inside a backquote; items are separated by spaces alone");
}

Value require_form(Interpreter& interpreter, Values forms, Scope scope) {
  const std::string& name = as_string(forms[0], "a module's name");
  const Module& module = interpreter.modules.require(name, *scope.module);
  const std::vector<Name> exports = module.exports();
  const auto take = [&](Name wanted) { scope.module->imports[wanted] = *module.find(wanted); };
  if (forms.size() == 1) std::ranges::for_each(exports, take);
  for (const Value& form : forms.subspan(1)) {
    const Symbol symbol = as_symbol(form, "what is required");
    if (std::ranges::find(exports, symbol.name) == exports.end()) {
      std::vector<std::string> known;
      for (const Name other : exports) known.push_back(*other);
      throw Error(fmt::format("\"{}\" does not provide `{}`{}", name, *symbol.name,
                              did_you_mean(*symbol.name, known)),
                  interpreter.origin(symbol.site));
    }
    take(symbol.name);
  }
  return {};
}

Value provide_form(Interpreter&, Values forms, Scope scope) {
  for (const Value& form : forms) {
    scope.module->provided.push_back(as_symbol(form, "what is provided"));
  }
  return {};
}

constexpr Builtin special(std::string_view usage, std::string_view docstring, SpecialForm form) {
  return {usage, docstring, nullptr, form};
}

}  // namespace

std::span<const Builtin> special_forms() {
  static constexpr Builtin table[] = {
      special("(if test then &optional else)", "`then` unless `test` is false or nil.", if_form),
      special("(cond &rest clauses)", "The forms of the first (test form...) whose test holds.",
              cond_form),
      special("(and &rest forms)", "The first false value, else the last.", short_circuit<false>),
      special("(or &rest forms)", "The first true value, else the last.", short_circuit<true>),
      special("(progn &rest forms)", "Evaluates each form, and gives the last value.", progn_form),
      special("(let bindings &rest body)", "Binds each (name value) for `body`.", let_form<false>),
      special("(let* bindings &rest body)", "Like `let`, but each value sees the earlier names.",
              let_form<true>),
      special("(lambda parameters &rest body)", "A function without a name.", lambda_form),
      special("(defun name parameters &rest body)", "Defines a function.", define_function<false>),
      special("(defmacro name parameters &rest body)", "Defines a function from forms to a form.",
              define_function<true>),
      special("(defvar name value &optional docstring)", "Defines a name, which --set can replace.",
              defvar_form),
      special("(%local name)", "The value of a local variable, or nil if there is none.",
              local_form),
      special("(quote form)", "'form is the form itself, not its value.", quote_form),
      special("(quasiquote form)", "`form is the form with each ,x and ,@xs filled in.",
              quasiquote_form),
      special("(unquote form)", ",form is a value inside a backquote.", stray_comma),
      special("(unquote-splicing form)", ",@form is a list's items inside a backquote.",
              stray_comma),
      special("(require module &rest names)", "Takes these names, or all, from a module or a file.",
              require_form),
      special("(provide &rest names)", "Lists what other files may require.", provide_form)};
  return table;
}

}  // namespace sx::lang
