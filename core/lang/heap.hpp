// Owns everything that values point to. Nothing is freed before the heap is: programs are short,
// and the limit on their work also bounds their memory.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/lang/function.hpp"

namespace sx::lang {

class Heap {
 public:
  // Counts work, and throws once there has been too much.
  void spend(size_t work);
  void forgive() { work_ = 0; }  // for the next input at a prompt

  const List* list(std::vector<Value> items, Site site = nullptr, bool in_brackets = false);
  const List* copy(Values items) { return list({items.begin(), items.end()}); }
  const Record* record(const Record& record);
  const Function* function(const Function& function);
  const Signature* signature(const List& parameters);
  Scope bind(Scope scope, Name name, const Value& value);

 private:
  size_t work_ = 0;
  std::deque<List> lists_;
  std::deque<Record> records_;
  std::deque<Function> functions_;
  std::deque<Binding> bindings_;
  std::unordered_map<const List*, Signature> signatures_;
};

}  // namespace sx::lang
