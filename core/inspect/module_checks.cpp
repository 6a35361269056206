#include "core/inspect/module_checks.hpp"

#include <fmt/core.h>

#include "core/conformance/case.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/trees.hpp"
#include "core/repl/calculator.hpp"

namespace sx::inspect {
namespace {

using namespace lang;

constexpr conformance::Tolerance allowed{.of_largest = 1e-4, .absolute = 1e-6};

bool needs_a_kernel(const sx_graph& graph) {
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (is_native(node) || (node.subgraph_count != 0 && needs_a_kernel(*node.subgraphs[0])))
      return true;
  }
  return false;
}

// The operator's name, if this is what a `defop` with a :gradient expands to.
std::optional<std::string> operator_with_gradient(const Function& function) {
  const List* call = function.body.empty() ? nullptr : function.body.back().list();
  if (call == nullptr || call->items.size() != 5 || call->items[4].is_nil() ||
      !same_atom(call->items[0], Symbol{intern("%call-operator")})) {
    return std::nullopt;
  }
  return show(one_or_many(call->items[1]).back());
}

class ModuleChecks {
 public:
  ModuleChecks(host::Plugins& plugins, const std::string& backend,
               const host::DeviceOptions& options)
      : interpreter_(plugins), device_(plugins, backend, options), oracle_(plugins, "interp", {}) {}

  void run(const std::string& name, const Examiner& examine) {
    const Module* module = nullptr;
    examine(name + " loads",
            [&] { module = &interpreter_.modules.require(name, interpreter_.modules.prelude()); });
    if (module == nullptr) return;

    std::vector<std::pair<std::string, const Function*>> functions;
    for (const std::string& defined : module->defined_names()) {
      if (const Function* function = module->find(intern(defined))->value.function())
        functions.emplace_back(defined, function);
    }
    for (const auto& it : functions) {
      if (it.first.starts_with("test-"))
        examine(it.first, [&] { compute(interpreter_.call(it.second, {})); });
    }
    for (const auto& it : functions) {
      const auto alias = operator_with_gradient(*it.second);
      if (!alias || was_called(fmt::format("{}:{}", is_path(name) ? "." : name, *alias))) continue;
      examine("the gradient of " + it.first, [&] { check_untested(*it.second); });
    }
  }

 private:
  Value call(const char* name, const std::vector<Value>& arguments) {
    return interpreter_.call(interpreter_.modules.prelude().find(intern(name))->value, arguments);
  }

  bool was_called(const std::string& name) const {
    const ir::Builder& builder = interpreter_.trace.builder;
    for (Id id = 0; id < builder.size(); ++id) {
      if (builder.node(id).op == SX_COMPOSITE && builder.node(id).name == name) return true;
    }
    return false;
  }

  void check_untested(const Function& function) {
    const Value shape = interpreter_.heap.list({int64_t{3}, int64_t{7}});
    std::vector<Value> arguments{&function};
    while (arguments.size() <= function.signature->required.size())
      arguments.push_back(call("normal", {shape}));
    try {
      compute(call("check-gradient", arguments));
    } catch (const Error& failure) {
      throw Error(
          fmt::format("{}\n  It was given normal f32[3 7]s. For others, define (defun test-{} () "
                      "(check-gradient {} ...)).",
                      failure.what(), *function.name, *function.name));
    }
  }

  // Any failed `check` throws. What has a definition in primitives must also agree with it.
  void compute(const Value& value) {
    if (value.is<bool>() && !is_true(value)) throw Error("it gave false");
    const Trace& trace = interpreter_.trace;
    for (const Id id : leaves_of(interpreter_, value, "what a test gives")) {
      const conformance::Array found = array_of(device_, id);
      if (needs_a_kernel(*trace.builder.extract(trace.builder.inputs_of({id}), {id}))) continue;
      const std::string difference = conformance::difference(found, array_of(oracle_, id), allowed);
      if (!difference.empty()) throw Error("it differs from interp: " + difference);
    }
  }

  conformance::Array array_of(repl::Calculator& calculator, Id id) const {
    const auto whole = calculator.compute(interpreter_.trace, id, INT64_MAX);
    if (!whole) throw Error("it gave a tensor that has no value outside a run");
    return {whole->type, whole->elements};
  }

  Interpreter interpreter_;
  repl::Calculator device_, oracle_;
};

}  // namespace

void check_module(host::Plugins& plugins, const std::string& module, const std::string& backend,
                  const host::DeviceOptions& options, const Examiner& examine) {
  ModuleChecks(plugins, backend, options).run(module, examine);
}

}  // namespace sx::inspect
