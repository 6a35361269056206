#include "core/lang/heap.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/lang/limits.hpp"

namespace sx::lang {

void Heap::spend(size_t work) {
  if (work > limits::work - work_) {
    throw Error(fmt::format("the program is still running after {} million operations",
                            limits::work / 1'000'000));
  }
  work_ += work;
}

const List* Heap::list(std::vector<Value> items, Site site, bool in_brackets) {
  spend(items.size() + 1);
  int depth = 1;
  for (const Value& item : items) {
    const List* inner = item.record() != nullptr ? item.record()->fields : item.list();
    if (inner != nullptr) depth = std::max(depth, inner->depth + 1);
  }
  if (depth > limits::nesting) {
    throw Error(fmt::format("lists are nested more than {} deep", limits::nesting));
  }
  return &lists_.emplace_back(List{std::move(items), site, in_brackets, depth});
}

const Record* Heap::record(const Record& record) { return &records_.emplace_back(record); }

const Function* Heap::function(const Function& function) {
  constexpr size_t value_bytes = sizeof(Value);
  spend(sizeof(Function) / value_bytes);
  return &functions_.emplace_back(function);
}

const Signature* Heap::signature(const List& parameters) {
  auto found = signatures_.find(&parameters);
  if (found == signatures_.end()) {
    found = signatures_.emplace(&parameters, parse_signature(parameters)).first;
  }
  return &found->second;
}

Scope Heap::bind(Scope scope, Name name, const Value& value) {
  spend(1);
  return {scope.module, &bindings_.emplace_back(Binding{name, value, scope.locals})};
}

}  // namespace sx::lang
