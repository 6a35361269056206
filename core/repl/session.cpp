#include "core/repl/session.hpp"

#include <set>
#include <utility>

#include "core/experiment/settings.hpp"
#include "core/lang/limits.hpp"
#include "core/lang/overrides.hpp"

namespace sx::repl {
namespace {

constexpr int64_t most_for_a_person = 1'000;
constexpr int64_t most_for_a_program = 10'000'000;

}  // namespace

Session::Session(host::Plugins& plugins, const std::string& backend,
                 const host::DeviceOptions& options, bool for_a_person)
    : interpreter_(plugins),
      module_(interpreter_.modules.open_interactive()),
      calculator_(plugins, backend, options),
      for_a_person_(for_a_person) {
  interpreter_.tensor_text = [this](lang::Tensor tensor) { return tensor_text(tensor); };
}

lang::Value Session::load(const std::string& file, const std::vector<std::string>& overrides,
                          const std::optional<std::filesystem::path>& weights) {
  const lang::Module& loaded = lang::load_with_overrides(interpreter_.modules, file, overrides);
  module_.imports = loaded.imports;
  for (const auto& [name, definition] : loaded.definitions) module_.imports[name] = definition;
  calculator_.use(model_.emplace(interpreter_.trace, loaded, weights));
  // A definition's value is its name, and this one's is not the user's.
  const bool is_run =
      same_atom(loaded.last_value, lang::Symbol{lang::intern(experiment::defrun_name)});
  return is_run ? lang::Symbol{lang::intern("defrun")} : loaded.last_value;
}

lang::Value Session::enter(const std::string& label, const std::string& program) {
  interpreter_.heap.forgive();
  module_.last_value = {};
  interpreter_.modules.evaluate(module_, {label, "", "", program});
  return module_.last_value;
}

std::vector<std::string> Session::completions(std::string_view prefix) const {
  std::set<std::string> found;
  for (const auto* names : {&std::as_const(module_).definitions, &std::as_const(module_).imports,
                            &interpreter_.modules.prelude().definitions}) {
    for (const auto& [name, definition] : *names) {
      if (name->starts_with(prefix) && !name->starts_with('%')) found.insert(*name);
    }
  }
  return {found.begin(), found.end()};
}

std::string Session::tensor_text(lang::Tensor tensor) {
  const auto excerpt = calculator_.compute(interpreter_.trace, tensor.id,
                                           for_a_person_ ? most_for_a_person : most_for_a_program);
  return excerpt ? to_text(*excerpt, for_a_person_) : to_string(tensor.type());
}

std::string Session::text_of(const lang::Value& value) {
  if (const auto* string = value.get_if<lang::String>()) return *string->text;
  return show(value, lang::limits::file_bytes, interpreter_.tensor_text);
}

}  // namespace sx::repl
