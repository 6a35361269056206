// Global names: each file's own, those that it requires, and the prelude's.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/lang/function.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::lang {

struct Definition {
  Value value;
  const sx_origin* origin = nullptr;
};

struct Module {
  // Its own definition of `name`, else the one that it required, else null.
  const Definition* find(Name name) const;

  // What `provide` lists; without any such form, all that it defines.
  std::vector<Name> exports() const;

  const Source* source = nullptr;
  std::unordered_map<Name, Definition> definitions;
  std::unordered_map<Name, Definition> imports;
  std::vector<Symbol> provided;
  bool is_loaded = false;
  Value last_value;

  // The texts that replace the values of top-level defvars. Each is removed when it is used.
  std::map<std::string, std::string> overrides;
};

// The user's file at `path`.
Source read_file(const std::string& path);

class Modules {
 public:
  Modules(Interpreter& interpreter, host::Plugins& plugins)
      : interpreter_(interpreter), plugins_(plugins) {}

  void load_prelude();

  // Evaluates a file's forms in a new module.
  const Module& load(Source source, std::map<std::string, std::string> overrides = {});

  // The module or file that `(require name)` means in `from`, loaded once.
  const Module& require(const std::string& name, const Module& from);

  void define(Module& module, Symbol symbol, const Value& value);

  // Looks first in the file where the symbol is written, so that a macro can use its own
  // module's names wherever it expands.
  const Value* find(Symbol symbol, const Module& module) const;

  // The message for a symbol that `find` did not find.
  std::string explain_unknown(Symbol symbol, Scope scope);

 private:
  void evaluate(Module& module, Source source);
  std::optional<std::string> provider_of(Name name);

  Interpreter& interpreter_;
  host::Plugins& plugins_;
  Module prelude_;
  std::deque<Module> modules_;
  std::map<std::string, const Module*> required_;           // by module name, or canonical path
  std::unordered_map<const char*, const Module*> by_file_;  // by sx_origin::file
};

}  // namespace sx::lang
