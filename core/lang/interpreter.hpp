// Evaluates forms. Everything runs at compile time: operators on tensors only record nodes.
#pragma once

#include "core/lang/heap.hpp"
#include "core/lang/modules.hpp"
#include "core/lang/trace.hpp"

namespace sx::lang {

class Interpreter {
 public:
  // Loads the prelude.
  explicit Interpreter(host::Plugins& plugins);

  Value evaluate(const Value& form, Scope scope);
  Value evaluate_all(Values forms, Scope scope);  // the last one's value

  // Calls a function or a layer, on behalf of the form at `site` if there is one.
  Value call(const Value& callee, Values arguments, Site site = nullptr);

  // `site` with the calls in progress as its callers; without one, the innermost call.
  const sx_origin* origin(Site site = nullptr);

  // The trace's builder, set to record nodes as coming from the innermost call.
  ir::Builder& builder();
  Tensor tensor(Id id) const;

  // Runs `action`, and places any error without a position at `site`.
  template <class Action>
  auto blaming(Site site, const Action& action) {
    try {
      return action();
    } catch (Error& error) {
      if (error.origin == nullptr) error.origin = origin(site);
      throw;
    }
  }

  Heap heap;
  Trace trace;
  Modules modules;
  TensorText tensor_text;  // for `print`, where tensors can be computed
  bool is_quiet = false;   // `print` shows nothing, as when a file is evaluated once more

  // If set, hears of each call as it returns, with the id of the first node that it recorded.
  std::function<void(const Value& callee, Id first_node)> on_return;

 private:
  struct Frame {
    Site site;
    const sx_origin* origin = nullptr;  // made only when a node or an error needs it
  };
  class Descent;

  Value look_up(Symbol symbol, Scope scope);
  Value evaluate_list(const List& form, Scope scope);
  Value expand(const Function& macro, const List& form);
  Value call_function(const Value& callee, Values arguments);
  Value call_record(const Record& record, Values arguments);

  std::vector<Frame> frames_;
  int depth_ = 0;
  std::map<std::pair<const List*, const Function*>, Value> expansions_;
};

}  // namespace sx::lang
