#include "core/repl/manual.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/suggest.hpp"
#include "core/lang/interpreter.hpp"
#include "core/lang/reader.hpp"

namespace sx::repl {
namespace {

using namespace lang;

constexpr size_t line_width = 100;

std::vector<Name> public_names(const Module& module) {
  std::vector<Name> names = module.exports();
  std::erase_if(names, [](Name name) { return name->starts_with('%'); });
  return names;
}

std::string entry(const Module& module, Name name) {
  const Definition& definition = *module.find(name);
  if (const Function* function = definition.value.function()) return explain(*function) + '\n';
  const std::string value = fmt::format("{} is {}\n", *name, show(definition.value));
  return definition.docstring.empty() ? value
                                      : fmt::format("{}  {}\n", value, definition.docstring);
}

std::string every_entry(const Module& module) {
  std::string text;
  for (const Name name : public_names(module)) {
    text += (text.empty() ? "" : "\n") + entry(module, name);
  }
  return text;
}

std::string wrapped(const std::vector<Name>& names) {
  std::string text;
  std::string line = " ";
  for (const Name name : names) {
    if (line.size() + 1 + name->size() > line_width) text += std::exchange(line, " ") + '\n';
    line += ' ' + *name;
  }
  return text + line + '\n';
}

class Manual {
 public:
  explicit Manual(host::Plugins& plugins) : plugins_(plugins), interpreter_(plugins) {}

  std::string index() {
    std::string text;
    for (const auto& [name, module] : loaded(readable_)) {
      text += fmt::format("{}\n{}\n", name, wrapped(public_names(*module)));
    }
    for (const std::string& name : plugins_.module_names()) {
      if (std::ranges::count(readable_, name) == 0)
        text += fmt::format("{0}\n  (not loaded; see sexpgpu doc {0})\n\n", name);
    }
    return text + "sexpgpu doc NAME explains one of these names, or a whole module.\n";
  }

  std::string about(const std::string& topic) {
    const Module& prelude = interpreter_.modules.prelude();
    if (topic == prelude_module) return every_entry(prelude);
    const Name name = intern(topic);
    if (prelude.find(name) != nullptr) return entry(prelude, name);
    if (is_path(topic) || topic.find('/') != std::string::npos ||
        std::ranges::count(plugins_.module_names(), topic) != 0) {
      return every_entry(require(topic));
    }

    std::vector<std::string> candidates = readable_;
    std::erase_if(candidates, [&](const std::string& it) { return is_unrelated(it, name); });
    std::string text;
    std::vector<std::string> known;
    for (const auto& [module_name, module] : loaded(candidates)) {
      for (const Name other : public_names(*module)) {
        known.push_back(*other);
        if (other != name) continue;
        text += fmt::format("{}{}  (require \"{}\" {})\n", text.empty() ? "" : "\n",
                            entry(*module, name), module_name, topic);
      }
    }
    if (!text.empty()) return text;
    throw Error(fmt::format("nothing is called `{}`{}", topic, did_you_mean(topic, known)));
  }

 private:
  const Module& require(const std::string& name) {
    return interpreter_.modules.require(name, interpreter_.modules.prelude());
  }

  // A .sx module may require any library, so it is evaluated only if a top-level form has the name.
  bool is_unrelated(const std::string& module, Name name) {
    const auto is_name = [&](const Value& item) { return same_atom(item, Symbol{name}); };
    const auto has_name = [&](const Value& form) {
      return form.list() != nullptr && !form.is_nil() &&
             std::ranges::any_of(form.list()->items, is_name);
    };
    try {
      const host::ModuleSource found = plugins_.module(module);
      return found.file.ends_with(".sx") &&
             std::ranges::none_of(
                 read(keep({found.file, module, "", found.text}), interpreter_.heap), has_name);
    } catch (const Error&) {
      return false;  // requiring it will say what is wrong
    }
  }

  // The prelude, and each of these that loads.
  std::vector<std::pair<std::string, const Module*>> loaded(const std::vector<std::string>& names) {
    std::vector<std::pair<std::string, const Module*>> all{
        {prelude_module, &interpreter_.modules.prelude()}};
    for (const std::string& name : names) {
      try {
        all.emplace_back(name, &require(name));
      } catch (const Error& error) {
        fmt::print(stderr, "warning: \"{}\" is left out: {}\n", name, error.what());
      }
    }
    return all;
  }

  host::Plugins& plugins_;
  Interpreter interpreter_;
  std::vector<std::string> readable_ = plugins_.readable_module_names();
};

}  // namespace

std::string manual(host::Plugins& plugins, const std::optional<std::string>& topic) {
  return topic ? Manual(plugins).about(*topic) : Manual(plugins).index();
}

}  // namespace sx::repl
