// Lists and records.
#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"

namespace sx::lang {
namespace {

Value list(Interpreter& interpreter, Values items) { return interpreter.heap.copy(items); }

Value length(Interpreter&, Values arguments) {
  return int64_t(as_list(arguments[0], "the argument of `length`").size());
}

// A position from 0 to `last`; a negative one counts from the end.
size_t position_in(const Value& list, const Value& index, int64_t last) {
  const auto size = int64_t(list.list()->items.size());
  const int64_t given = as_integer(index, "an index");
  const int64_t position = given < 0 ? given + size : given;
  if (position < 0 || position > last) {
    throw Error(fmt::format("index {} is outside {}", given, show(list)));
  }
  return size_t(position);
}

Value nth(Interpreter&, Values arguments) {
  const Values items = as_list(arguments[1], "what is indexed");
  return items[position_in(arguments[1], arguments[0], std::ssize(items) - 1)];
}

Value subseq(Interpreter& interpreter, Values arguments) {
  const Values items = as_list(arguments[0], "what is cut");
  const auto at = [&](size_t i) {
    return position_in(arguments[0], arguments[i], std::ssize(items));
  };
  const size_t start = at(1);
  const size_t end = arguments.size() > 2 ? at(2) : items.size();
  return interpreter.heap.copy(items.subspan(start, std::max(start, end) - start));
}

Value append(Interpreter& interpreter, Values lists) {
  std::vector<Value> all;
  for (const Value& each : lists) {
    const Values items = as_list(each, "what is appended");
    interpreter.heap.spend(items.size());
    all.insert(all.end(), items.begin(), items.end());
  }
  return interpreter.heap.list(std::move(all));
}

Value count_up(Interpreter& interpreter, Values arguments) {
  const int64_t count = std::max<int64_t>(0, as_integer(arguments[0], "a range's length"));
  interpreter.heap.spend(size_t(count));
  std::vector<Value> numbers;
  for (int64_t number = 0; number < count; ++number) numbers.emplace_back(number);
  return interpreter.heap.list(std::move(numbers));
}

Value map(Interpreter& interpreter, Values arguments) {
  const Values lists = arguments.subspan(1);
  const size_t count = as_list(lists[0], "what is mapped over").size();
  for (const Value& other : lists) {
    if (as_list(other, "what is mapped over").size() == count) continue;
    throw Error(fmt::format("{} and {} differ in length", show(lists[0]), show(other)));
  }
  std::vector<Value> results;
  std::vector<Value> row(lists.size());
  for (size_t i = 0; i < count; ++i) {
    interpreter.heap.spend(row.size());
    for (size_t j = 0; j < lists.size(); ++j) row[j] = lists[j].list()->items[i];
    results.push_back(interpreter.call(arguments[0], row));
  }
  return interpreter.heap.list(std::move(results));
}

Value fold(Interpreter& interpreter, Values arguments) {
  Value result = arguments[1];
  for (const Value& item : as_list(arguments[2], "what is folded")) {
    result = interpreter.call(arguments[0], std::array{result, item});
  }
  return result;
}

Value apply(Interpreter& interpreter, Values arguments) {
  std::vector<Value> all(arguments.begin() + 1, arguments.end() - 1);
  const Values last = as_list(arguments.back(), "the last argument of `apply`");
  interpreter.heap.spend(last.size());
  all.insert(all.end(), last.begin(), last.end());
  return interpreter.call(arguments[0], all);
}

Value get(Interpreter& interpreter, Values arguments) {
  const Record* record = arguments[0].record();
  const Values pairs =
      record != nullptr ? record->fields->items : as_list(arguments[0], "what is searched");
  interpreter.heap.spend(pairs.size());
  if (const Value* found = find_value(pairs, arguments[1])) return *found;
  if (arguments.size() > 2) return arguments[2];
  std::vector<std::string> known;
  for (size_t i = 0; i < pairs.size(); i += 2) known.push_back(show(pairs[i]));
  const std::string key = show(arguments[1]);
  throw Error(fmt::format("{} has no {}{}",
                          record != nullptr ? "the " + *record->kind : show(arguments[0]), key,
                          did_you_mean(key, known)));
}

Value make_record(Interpreter& interpreter, Values arguments) {
  const List* fields = interpreter.heap.copy(arguments.subspan(1));
  as_pairs(fields, "a record");
  return interpreter.heap.record(
      {as_keyword(arguments[0], "a record's kind").name, fields, interpreter.origin()});
}

Value type_of(Interpreter&, Values arguments) {
  // In the order of Value's alternatives.
  static const std::array kinds{intern("list"),    intern("bool"),   intern("integer"),
                                intern("float"),   intern("string"), intern("symbol"),
                                intern("keyword"), intern("tensor"), intern("function")};
  const Value& value = arguments[0];
  return Keyword{value.record() != nullptr ? value.record()->kind : kinds.at(value.index())};
}

bool are_equal(Heap& heap, const Value& a, const Value& b) {
  heap.spend(1);
  if (same_atom(a, b)) return true;
  if (a.is_number() && b.is_number()) {
    return a.index() != b.index() && as_number(a, "") == as_number(b, "");
  }
  if (a.list() == nullptr || b.list() == nullptr) return false;
  return std::ranges::equal(a.list()->items, b.list()->items,
                            [&](const Value& x, const Value& y) { return are_equal(heap, x, y); });
}

Value equal(Interpreter& interpreter, Values arguments) {
  return are_equal(interpreter.heap, arguments[0], arguments[1]);
}

Value negate(Interpreter&, Values arguments) { return !is_true(arguments[0]); }

}  // namespace

std::span<const Builtin> list_builtins() {
  static constexpr Builtin table[] = {
      {"(list &rest items)", "A list of the arguments.", list},
      {"(length items)", "How many items a list has.", length},
      {"(nth index items)", "The item at `index`, from 0; -1 is the last.", nth},
      {"(subseq items start &optional end)", "The items from `start` to before `end`.", subseq},
      {"(append &rest lists)", "The lists, end to end.", append},
      {"(%count-up count)", "[0 1 ... count-1].", count_up},
      {"(map function items &rest more)", "The function's value on each item, in step.", map},
      {"(fold function first items)", "(function (function first item0) item1), and so on.", fold},
      {"(apply function arguments &rest more)", "Calls with a list as the last arguments.", apply},
      {"(get pairs key &optional default)", "The value after `key` in a list like [:a 1].", get},
      {"(%record kind &rest fields)", "A value of a new kind, which knows where it was made.",
       make_record},
      {"(type-of value)", "A keyword, such as :integer, :list, :tensor or :layer.", type_of},
      {"(equal a b)", "Whether two values are the same; lists are compared by their items.", equal},
      {"(not value)", "Whether the value is false or nil.", negate}};
  return table;
}

}  // namespace sx::lang
