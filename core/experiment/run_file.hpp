// The run file's contract: the definitions that it must make, and what `defrun` says.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/lang/interpreter.hpp"

namespace sx::experiment {

struct RunFile {
  const lang::Module* module = nullptr;
  lang::Definition prepare, model, objective, optimizer;
  data::LoaderSpec train_loader;
  std::optional<data::LoaderSpec> eval_loader;
  std::optional<data::TokenizerSpec> tokenizer;
  Settings settings;
};

RunFile load_run_file(lang::Interpreter& interpreter, const std::filesystem::path& file,
                      const std::vector<std::string>& overrides);

}  // namespace sx::experiment
