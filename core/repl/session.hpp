// Evaluates programs, and shows their values with the tensors computed.
#pragma once

#include "core/lang/interpreter.hpp"
#include "core/repl/calculator.hpp"

namespace sx::repl {

class Session {
 public:
  // For a person, long tensors are cut short and laid out in rows.
  Session(host::Plugins& plugins, const std::string& backend, const host::DeviceOptions& options,
          bool for_a_person);

  // These give the last value. What the file defines or requires is visible to later entries.
  lang::Value load(const std::string& file, const std::vector<std::string>& overrides,
                   const std::optional<std::filesystem::path>& weights);
  lang::Value enter(const std::string& label, const std::string& program);

  // A string is its own text.
  std::string text_of(const lang::Value& value);

  // Loads the back end now, so that the first answer need not.
  void prepare() { calculator_.device(); }

  // The visible names that start with `prefix`, in order.
  std::vector<std::string> completions(std::string_view prefix) const;

 private:
  std::string tensor_text(lang::Tensor tensor);

  lang::Interpreter interpreter_;
  lang::Module& module_;  // what `enter` defines; a name may be defined again
  std::optional<Model> model_;
  Calculator calculator_;
  bool for_a_person_;
};

}  // namespace sx::repl
