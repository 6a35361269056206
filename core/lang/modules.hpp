// Global names: each file's own, those that it requires, and the prelude's.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <unordered_map>

#include "core/lang/function.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::lang {

inline constexpr const char* prelude_module = "sexpgpu/prelude";

// Whether `require` takes this name for a file, rather than for a module.
bool is_path(std::string_view name);

struct Definition {
  Value value;
  const sx_origin* origin = nullptr;
  std::string_view docstring;  // of a defvar
};

struct Module {
  // Its own definition of `name`, else the one that it required, else null.
  const Definition* find(Name name) const;

  // What `provide` lists; without any such form, all that it defines.
  std::vector<Name> exports() const;

  std::vector<std::string> defined_names() const;  // in order

  const Source* source = nullptr;
  std::unordered_map<Name, Definition> definitions;
  std::unordered_map<Name, Definition> imports;
  std::vector<Symbol> provided;
  bool is_loaded = false;
  bool is_interactive = false;  // it may define a name again
  Value last_value;

  // The texts that replace the values of top-level defvars. Each is removed when it is used.
  std::map<std::string, std::string> overrides;
  std::map<std::string, std::string> replaced;  // those that have been used
};

// The user's file at `path`.
Source read_file(const std::string& path);

class Modules {
 public:
  Modules(Interpreter& interpreter, host::Plugins& plugins)
      : interpreter_(interpreter), plugins_(plugins) {}

  void load_prelude();
  const Module& prelude() const { return prelude_; }
  host::Plugins& plugins() { return plugins_; }

  // Evaluates a file's forms in a new module.
  const Module& load(Source source, std::map<std::string, std::string> overrides = {});

  // An empty module for a prompt, which evaluates each entry in it.
  Module& open_interactive();
  void evaluate(Module& module, Source source);

  // The module or file that `(require name)` means in `from`, loaded once.
  const Module& require(const std::string& name, const Module& from);

  // Each path that has been required, and whether it is a part of a module in a plugin folder.
  const std::map<std::filesystem::path, bool>& files() const { return files_; }

  void define(Module& module, Symbol symbol, const Value& value, std::string_view docstring = {});

  // Looks first in the file where the symbol is written, so that a macro can use its own
  // module's names wherever it expands.
  const Value* find(Symbol symbol, const Module& module) const;

  // The message for a symbol that `find` did not find.
  std::string explain_unknown(Symbol symbol, Scope scope);

 private:
  std::optional<std::string> provider_of(Name name);

  Interpreter& interpreter_;
  host::Plugins& plugins_;
  Module prelude_;
  std::deque<Module> modules_;
  std::map<std::filesystem::path, bool> files_;
  std::map<std::string, const Module*> required_;           // by module name, or canonical path
  std::unordered_map<const char*, const Module*> by_file_;  // by sx_origin::file
};

}  // namespace sx::lang
