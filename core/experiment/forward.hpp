// Runs a symbolic batch through `prepare`, `model` and `objective`.
#pragma once

#include "core/experiment/run_file.hpp"

namespace sx::experiment {

struct Forward {
  ir::Ids fields;  // a new input for each of the loader's
  std::vector<Type> model_inputs;
  std::vector<std::string> names;  // of the metrics, "loss" first
  ir::Ids metrics;                 // each an f32[]
};

Forward trace_forward(lang::Interpreter& interpreter, const RunFile& file,
                      const data::LoaderSpec& loader, int64_t records);

}  // namespace sx::experiment
