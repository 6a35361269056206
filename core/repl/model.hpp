// A file's `model` as its run would have it: with its seed, and with stored weights.
#pragma once

#include "core/lang/interpreter.hpp"
#include "core/weights/stored_weights.hpp"

namespace sx::repl {

class Model {
 public:
  // `weights` must have every parameter, and take the place of `defrun`'s.
  Model(lang::Trace& trace, const lang::Module& file,
        const std::optional<std::filesystem::path>& weights);

  int64_t seed() const { return settings_.seed; }
  int64_t step() const { return step_; }

  // Whether stored weights hold this input of the trace. `defrun`'s are opened only now.
  bool is_stored(Id parameter);

  std::string_view elements_of(Id parameter) const { return stored_.at(parameter); }

 private:
  // Gives the step that they were saved at.
  std::optional<int64_t> load(const std::filesystem::path& path,
                              const experiment::PartialLoad& partial);

  const lang::Trace& trace_;
  const lang::Module& file_;
  lang::Value model_;
  experiment::Settings settings_;
  int64_t step_ = 1;
  std::map<Id, experiment::State> parameters_;
  std::map<Id, std::string> stored_;
};

}  // namespace sx::repl
