// What modules use to reach their plugin's kernels and libraries.
#include <fmt/core.h>

#include "core/host/plugins.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::lang {
namespace {

Value call_kernel(Interpreter& interpreter, Values arguments) {
  const sx_origin* caller = interpreter.origin();
  const Source* source = caller != nullptr ? source_of(*caller) : nullptr;
  if (source == nullptr || source->module.empty())
    throw Error("`call-kernel` belongs in the module of the plugin that has the kernel");
  const std::string name =
      fmt::format("{}:{}", source->module, as_string(arguments[0], "a kernel's name"));

  ir::Ids operands;
  for (const Value& operand : one_or_many(arguments[1]))
    operands.push_back(to_tensor(interpreter, operand).id);
  std::vector<Type> types;
  for (const Value& like : one_or_many(arguments[2]))
    types.push_back(as_tensor(like, "what a kernel's result is like").type());
  std::vector<double> settings;
  for (const Value& setting : arguments.subspan(3))
    settings.push_back(as_number(setting, "a kernel's setting"));

  std::vector<Value> results;
  for (const Id id : interpreter.builder().native(name, types, operands, settings))
    results.emplace_back(interpreter.tensor(id));
  return arguments[2].list() != nullptr ? interpreter.heap.list(std::move(results)) : results[0];
}

Value foreign_library(Interpreter& interpreter, Values arguments) {
  const std::string& name = as_string(arguments[0], "a library's name");
  return String{intern(interpreter.modules.plugins().foreign_library(name).string())};
}

}  // namespace

std::span<const Builtin> plugin_builtins() {
  static constexpr Builtin table[] = {
      {"(call-kernel name operands like &rest settings)",
       "In a plugin's module: runs its kernel MODULE:name on a tensor or a list of them. The "
       "results\n"
       "have the types of `like`, a tensor or a list. `settings` are numbers.",
       call_kernel},
      {"(%foreign-library name)", "The path of foreign/name.so in a plugin folder.",
       foreign_library}};
  return table;
}

}  // namespace sx::lang
