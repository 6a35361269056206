// The language's values. They are immutable, and small: what they point to belongs to a Heap.
#pragma once

#include <functional>
#include <sexpgpu/graph.hpp>
#include <variant>

#include "core/lang/source.hpp"

namespace sx::lang {

struct List;
struct Record;
struct Function;

// A site is an origin without callers: where a form is written. Forms that macros build have none.
using Site = const sx_origin*;

struct String {
  Name text;
};

struct Symbol {
  Name name;
  Site site = nullptr;
};

struct Keyword {
  Name name;  // without its colon
  Site site = nullptr;
};

// A node of the graph being traced.
struct Tensor {
  Id id;
  const sx_node* node;

  Type type() const { return node->type; }
};

struct Value : std::variant<const List*, bool, int64_t, double, String, Symbol, Keyword, Tensor,
                            const Function*, const Record*> {
  using variant::variant;
  Value();  // nil, the empty list

  template <class Kind>
  const Kind* get_if() const {
    return std::get_if<Kind>(this);
  }
  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(*this);
  }

  // These are null for a value of another kind.
  const List* list() const { return pointer<List>(); }
  const Function* function() const { return pointer<Function>(); }
  const Record* record() const { return pointer<Record>(); }

  bool is_nil() const;
  bool is_number() const { return is<int64_t>() || is<double>(); }

 private:
  template <class Kind>
  const Kind* pointer() const {
    return is<const Kind*>() ? *get_if<const Kind*>() : nullptr;
  }
};

using Values = std::span<const Value>;

struct List {
  std::vector<Value> items;
  Site site = nullptr;
  bool in_brackets = false;
  int depth = 1;  // of the lists and records nested in it
};

// A layer, an optimizer, a loader: anything that the prelude describes for the core to act on.
// One with a :call field can be called.
struct Record {
  Name kind;
  const List* fields;  // keywords, each followed by its value
  const sx_origin* origin;

  // The field called `name`, or nil.
  Value operator[](std::string_view name) const;
};

// In a list of keys each followed by its value, the value of `key`; else null.
const Value* find_value(Values pairs, const Value& key);

// Compares all but lists, which are equal here only if they are one list.
bool same_atom(const Value& a, const Value& b);

// Where a symbol, keyword or list is written, if anywhere.
Site site_of(const Value& form);

// The value as it would be written, cut short after about `limit` bytes.
// Tensors are shown by their type, unless `tensor_text` is given.
using TensorText = std::function<std::string(Tensor)>;
std::string show(const Value& value, size_t limit = 80, const TensorText& tensor_text = {});

}  // namespace sx::lang
