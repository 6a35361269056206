#include "core/lang/modules.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "core/base/root.hpp"
#include "core/base/suggest.hpp"
#include "core/host/plugins.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/habits.hpp"
#include "core/lang/limits.hpp"
#include "core/lang/natives.hpp"
#include "core/lang/reader.hpp"
#include "support/text.hpp"

namespace sx::lang {
namespace {

namespace fs = std::filesystem;

constexpr const char* prelude_text =
#include "stdlib/prelude.inc"
    ;

Source module_source(host::Plugins& plugins, const std::string& name) {
  host::ModuleSource found = plugins.module(name);
  return {found.file, name, fs::path(found.file).parent_path(), std::move(found.text)};
}

bool provides(const Value& form, Name name) {
  if (form.list() == nullptr || form.is_nil()) return false;
  const auto is_name = [&](const Value& item) { return same_atom(item, Symbol{name}); };
  const Values items = form.list()->items;
  return same_atom(items[0], Symbol{intern("provide")}) && std::ranges::any_of(items, is_name);
}

}  // namespace

bool is_path(std::string_view name) {
  return name.starts_with('.') || name.starts_with('/') || name.ends_with(".sx");
}

const Definition* Module::find(Name name) const {
  if (const auto own = definitions.find(name); own != definitions.end()) return &own->second;
  const auto imported = imports.find(name);
  return imported == imports.end() ? nullptr : &imported->second;
}

std::vector<Name> Module::exports() const {
  std::vector<Name> names;
  for (const Symbol& symbol : provided) names.push_back(symbol.name);
  if (!names.empty()) return names;
  for (const auto& [name, definition] : definitions) names.push_back(name);
  std::ranges::sort(names, [](Name a, Name b) { return *a < *b; });
  return names;
}

std::vector<std::string> Module::defined_names() const {
  std::vector<std::string> names;
  for (const auto& [name, definition] : definitions) names.push_back(*name);
  std::ranges::sort(names);
  return names;
}

Source read_file(const std::string& path) {
  const auto failure = [&](std::string_view why) {
    return Error(fmt::format("cannot read {}: {}", path, why));
  };
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw failure(error.message());
  if (!fs::is_regular_file(status)) throw failure("it is not a file");
  const uintmax_t size = fs::file_size(path, error);
  if (size > limits::file_bytes) {
    throw failure(fmt::format("a program has at most {} MiB", limits::file_bytes >> 20));
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::streamsize(size))) {
    throw failure(std::generic_category().message(errno));
  }
  if (const char* kind = support::foreign_kind(text)) {
    throw failure(fmt::format("the file is {}, not UTF-8 text", kind));
  }
  return {path, "", fs::path(path).parent_path(), std::move(text)};
}

void Modules::load_prelude() {
  for (const auto table :
       {special_forms(), list_builtins(), text_builtins(), arithmetic_builtins(), tensor_builtins(),
        transform_builtins(), training_builtins(), plugin_builtins()}) {
    std::string usages;
    for (const Builtin& builtin : table) usages += builtin.usage;
    const auto forms =
        read(keep(Source{"builtins", prelude_module, "", usages}), interpreter_.heap);
    for (size_t i = 0; i < table.size(); ++i) {
      const Values usage = forms[i].list()->items;
      const Function function{
          .name = usage[0].get_if<Symbol>()->name,
          .signature = interpreter_.heap.signature(*interpreter_.heap.copy(usage.subspan(1))),
          .docstring = table[i].docstring,
          .native = table[i].native,
          .special_form = table[i].special_form};
      prelude_.definitions[function.name] = {interpreter_.heap.function(function)};
    }
  }
  evaluate(prelude_, {prelude_module, prelude_module, "", prelude_text});
}

void Modules::evaluate(Module& module, Source source) {
  for (Source& file : files_of(std::move(source))) {
    module.source = &keep(std::move(file));
    by_file_[module.source->file.c_str()] = &module;
    for (const Value& form : read(*module.source, interpreter_.heap)) {
      module.last_value = interpreter_.evaluate(form, {&module});
    }
  }
  if (module.is_interactive) return;
  for (const Symbol& symbol : module.provided) {
    if (module.find(symbol.name) != nullptr) continue;
    throw Error(fmt::format("`{}` is provided but never defined", *symbol.name),
                interpreter_.origin(symbol.site));
  }
  module.is_loaded = true;
}

const Module& Modules::load(Source source, std::map<std::string, std::string> overrides) {
  Module& module = modules_.emplace_back();
  module.overrides = std::move(overrides);
  evaluate(module, std::move(source));
  return module;
}

Module& Modules::open_interactive() {
  return modules_.emplace_back(Module{.is_interactive = true});
}

const Module& Modules::require(const std::string& name, const Module& from) {
  const fs::path path = file_named(from.source->folder, name).lexically_normal();
  if (is_path(name)) {
    const auto parent = files_.find(from.source->file);
    const bool is_in_plugin =
        parent != files_.end() ? parent->second : !from.source->module.empty();
    files_.try_emplace(path, is_in_plugin && !name.starts_with('/'));
  }
  std::error_code missing;  // reading the file will report it
  const std::string key = is_path(name) ? fs::canonical(path, missing).string() : name;
  if (const auto found = required_.find(key); found != required_.end()) {
    if (found->second->is_loaded) return *found->second;
    throw Error(fmt::format("\"{}\" requires itself, through this form", name));
  }
  Source source = is_path(name) ? read_file(path) : module_source(plugins_, name);
  Module& module = modules_.emplace_back();
  required_[key] = &module;
  try {
    if (!is_path(name))
      define_natives(interpreter_, module, source, plugins_.module(name).functions);
    evaluate(module, std::move(source));
  } catch (...) {
    required_.erase(key);  // at a prompt, it can be mended and required again
    throw;
  }
  return module;
}

void Modules::define(Module& module, Symbol symbol, const Value& value,
                     std::string_view docstring) {
  const sx_origin* origin = interpreter_.origin(symbol.site);
  if (module.is_interactive) module.definitions.erase(symbol.name);
  const auto [found, is_new] =
      module.definitions.try_emplace(symbol.name, value, origin, docstring);
  if (is_new) return;
  Diagnostic error(fmt::format("`{}` is already defined", *symbol.name), origin);
  error.notes.emplace_back("the first definition is here", found->second.origin);
  throw error;
}

const Value* Modules::find(Symbol symbol, const Module& module) const {
  const Module* home = &module;
  if (symbol.site != nullptr && symbol.site->file != module.source->file.c_str()) {
    if (const auto found = by_file_.find(symbol.site->file); found != by_file_.end()) {
      home = found->second;
    }
  }
  const Definition* definition = home->find(symbol.name);
  if (definition == nullptr && home != &module) definition = module.find(symbol.name);
  if (definition == nullptr) definition = prelude_.find(symbol.name);
  return definition == nullptr ? nullptr : &definition->value;
}

// Modules not yet required are read, never evaluated.
std::optional<std::string> Modules::provider_of(Name name) {
  for (const auto& [key, module] : required_) {
    const std::vector<Name> names = module->exports();
    if (!module->is_loaded || std::ranges::find(names, name) == names.end()) continue;
    const Source& source = *module->source;
    return source.module.empty() ? "./" + fs::path(source.file).filename().string() : source.module;
  }
  host::Plugins others(plugins_.folders());  // so that looking turns on no kernel pack
  for (const std::string& module : plugins_.readable_module_names()) {
    try {
      for (const Value& form : read(keep(module_source(others, module)), interpreter_.heap)) {
        if (provides(form, name)) return module;
      }
    } catch (const Error&) {
      continue;  // a broken module must not hide the error at hand
    }
  }
  return std::nullopt;
}

std::string Modules::explain_unknown(Symbol symbol, Scope scope) {
  const std::string& name = *symbol.name;
  if (const auto module = provider_of(symbol.name)) {
    return fmt::format("`{0}` is in \"{1}\"; add (require \"{1}\" {0})", name, *module);
  }
  if (const std::string advice = advice_on_habit(name); !advice.empty()) {
    return fmt::format("unknown name `{}`{}", name, advice);
  }
  std::vector<std::string> known;
  for (const auto* names :
       {&scope.module->definitions, &scope.module->imports, &prelude_.definitions}) {
    for (const auto& [other, definition] : *names) {
      if (!other->starts_with('%')) known.push_back(*other);
    }
  }
  std::ranges::sort(known);
  for (const Binding* local = scope.locals; local != nullptr; local = local->outer) {
    known.insert(known.begin(), *local->name);
  }
  for (const auto& [key, module] : required_) {
    for (const Name other : module->exports()) known.push_back(*other);
  }
  known.insert(known.end(), {"true", "false", "nil"});
  return fmt::format("unknown name `{}`{}", name, did_you_mean(name, known));
}

}  // namespace sx::lang
