#include "core/experiment/run_file.hpp"

#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/experiment/loaders.hpp"
#include "core/experiment/settings.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/overrides.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

// Throws if one of the definitions that pass `could_be` looks like an attempt at `name`.
void check_spelling(const Module& module, const std::string& name, bool (*could_be)(const Value&)) {
  for (const std::string& other : module.defined_names()) {
    const Definition& definition = *module.find(intern(other));
    const std::string advice = did_you_mean(other, {name});
    if (advice.empty() || !could_be(definition.value)) continue;
    throw Error(fmt::format("`{}` means nothing to a run{}", other, advice), definition.origin);
  }
}

bool is_record_of(const Value& value, std::string_view kind) {
  return value.record() != nullptr && *value.record()->kind == kind;
}

const Definition& required(const Module& module, const std::string& name, std::string_view form) {
  if (const Definition* found = module.find(intern(name))) return *found;
  check_spelling(module, name, [](const Value& value) {
    return value.function() != nullptr || value.record() != nullptr;
  });
  const sx_origin start{sizeof(sx_origin), 1, 1, 1, 0, module.source->file.c_str(), "", nullptr};
  throw Error(fmt::format("a run file needs {}", form), keep(start));
}

void check_callable(const Definition& definition, std::string_view name) {
  const Value& value = definition.value;
  if (value.function() != nullptr || is_record_of(value, "layer")) return;
  throw Error(fmt::format("`{}` must be a function or a layer, not {}", name, show(value)),
              definition.origin);
}

}  // namespace

RunFile load_run_file(Interpreter& interpreter, const std::filesystem::path& file,
                      const std::vector<std::string>& overrides) {
  const Module& module = load_with_overrides(interpreter.modules, file, overrides);
  const auto record_in = [&](const Definition& definition, std::string_view name,
                             std::string_view kind) {
    return *interpreter.blaming(definition.origin,
                                [&] { return &as_record(definition.value, name, kind); });
  };

  RunFile run{.module = &module};
  const Definition& loader = required(module, "train-loader", "(defvar train-loader (loader ...))");
  run.prepare = required(module, "prepare", "(defun prepare (batch) ...)");
  run.model = required(module, "model", "(defvar model ...)");
  run.objective = required(module, "objective", "(defun objective (prediction targets) ...)");
  run.optimizer = required(module, "optimizer", "(defvar optimizer ...)");
  const Definition& settings = required(module, defrun_name, "(defrun :steps ...)");

  run.train_loader = to_loader(record_in(loader, "`train-loader`", "loader"));
  const Definition* evaluation = module.find(intern("eval-loader"));
  if (evaluation == nullptr) {
    check_spelling(module, "eval-loader",
                   [](const Value& value) { return is_record_of(value, "loader"); });
  } else if (!evaluation->value.is_nil()) {
    run.eval_loader = to_eval_loader(record_in(*evaluation, "`eval-loader`", "loader"));
  }
  const Definition* tokenizer = module.find(intern("tokenizer"));
  if (tokenizer != nullptr && !tokenizer->value.is_nil()) {
    run.tokenizer = to_tokenizer(record_in(*tokenizer, "`tokenizer`", "tokenizer"));
  }
  check_callable(run.prepare, "prepare");
  check_callable(run.model, "model");
  check_callable(run.objective, "objective");
  record_in(run.optimizer, "`optimizer`", "optimizer");

  const Record defrun = record_in(settings, "`defrun`", "run");
  run.settings = to_settings(defrun);
  if (run.settings.epochs) {
    if (run.train_loader.mixture() != nullptr) {
      throw Error("a mixture's parts have epochs of their own, so give :steps", defrun.origin);
    }
    run.train_loader.infinite = true;
  }
  if (run.settings.eval_every > 0 && !run.eval_loader) {
    throw Error(":eval-every needs (defvar eval-loader (loader ...))", defrun.origin);
  }
  for (const data::FieldSpec& field : run.train_loader.fields) {
    const auto check = [&](Shape sizes, const sx_origin* blamed) {
      std::ranges::copy(field.type.shape(), std::back_inserter(sizes));
      interpreter.blaming(user_origin(blamed), [&] { checked(sizes); });
    };
    check({1, 1}, field.origin);
    check({run.train_loader.batch_size}, run.train_loader.origin);
    check({run.settings.microbatches, run.train_loader.batch_size}, defrun.origin);
  }
  return run;
}

}  // namespace sx::experiment
