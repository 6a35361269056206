// A graph in the form that fusion works on: composites inlined or claimed, reductions made
// two-dimensional, and every buffer that is changed in place made a copy of its own.
#pragma once

#include <memory>

#include "backends/common/claim.hpp"
#include "backends/common/target.hpp"

namespace sx::backend {

using ValueId = int;
using ValueIds = std::vector<ValueId>;
inline constexpr ValueId no_value = -1;

inline constexpr std::string_view attention_name = "sexpgpu/nn:attention";
inline constexpr std::string_view attention_backward_name = "sexpgpu/nn:attention-backward";

// What a reduction leaves of its operand, seen as a matrix.
enum class Fold { none, each_row, each_column, total };

struct Flow;

// As an sx_node, except that SX_IDENTITY is a copy in memory, an SX_CHECK has no users, and
// SX_COMPOSITE is one of the two attentions, or whatever a kernel pack has claimed.
struct Value {
  sx_op op;
  Type type;
  std::vector<ValueId> operands;
  std::vector<int64_t> attributes;
  const sx_node* node = nullptr;  // that it came from
  Fold fold = Fold::none;
  std::vector<ValueId> results;      // of a composite or loop
  std::shared_ptr<const Flow> body;  // of a loop
  bool is_repeat = false;  // computed a second time to save memory, so never moved earlier
  // Its operands are then those that the pack reads, all stored.
  std::shared_ptr<const Claim> claim;
  // Of a copy that a loop stacks: its buffer has this many parts, and each turn writes its own.
  int64_t stacked = 1;
  bool has_panels = false;   // of a matrix: it is a view of the panels that products read
  bool is_parallel = false;  // of a loop that carries nothing: threads share out its turns
};

inline bool is_product(const Value& value) {
  return (value.claim ? value.node->op : value.op) == SX_MATMUL;
}

struct Output {
  ValueId value = no_value;     // its own, shared with no other output; none if it is `replaces`
  ValueId replaces = no_value;  // the input whose buffer it ends up in
};

struct Flow {
  std::vector<Value> values;  // the graph's inputs first
  std::vector<Output> outputs;
  const Target* target = nullptr;
  bool is_program =
      false;  // not a loop's body, so what it replaces is state that a fault must spare

  const Value& operator[](ValueId id) const { return values[id]; }
  int64_t count(ValueId id) const { return values[id].type.count(); }

  ValueId add(Value value);
  ValueId add(const sx_node& node, ValueIds operands);
  ValueId copy(ValueId x);
  ValueId cast(ValueId x, sx_dtype dtype);
  ValueId reshape(ValueId x, const Shape& shape);

  // Folds wait in memory between steps, so they need a dtype that is the same there as in
  // registers.
  ValueId widen(ValueId x);

  // The value that first wrote the buffer of `id`: scatters and loops work in place.
  ValueId home(ValueId id) const;
};

}  // namespace sx::backend
