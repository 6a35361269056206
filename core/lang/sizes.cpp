#include "core/lang/sizes.hpp"

#include <fmt/core.h>

namespace sx::lang {
namespace {

struct Axis {
  Id tensor;
  int number;
};

// The axis of `from` that holds the elements along `axis` of its reshape `to`, alone or merged
// with others.
std::optional<int> before_reshape(const Type& from, const Type& to, int axis, int64_t size) {
  const int64_t outside = product({to.dims, to.dims + axis});
  const int64_t through = outside * to.dims[axis];
  int64_t before = 1;
  for (int i = 0; i < from.rank; before *= from.dims[i++]) {
    const bool overlaps = before < through && before * from.dims[i] > outside;
    if (overlaps && from.dims[i] % size == 0) return i;
  }
  return std::nullopt;
}

// The operand's axis that `axis` continues, unless its own node decides the size.
std::optional<Axis> step_back(const ir::Builder& builder, Axis axis, int64_t size) {
  const sx_node& node = builder.node(axis.tensor);
  const Type type = node.type;
  auto sources = operands(node);
  switch (node.op) {
    case SX_TRANSPOSE: return Axis{sources[0], int(node.attributes[axis.number])};
    case SX_RESHAPE: {
      const auto number = before_reshape(builder.type(sources[0]), type, axis.number, size);
      return number ? std::optional(Axis{sources[0], *number}) : std::nullopt;
    }
    case SX_MATMUL: return Axis{sources[axis.number == type.rank - 1 ? 1 : 0], axis.number};
    case SX_GATHER: {
      const int id_axes = builder.type(sources[1]).rank;
      return axis.number < id_axes ? Axis{sources[1], axis.number}
                                   : Axis{sources[0], axis.number - id_axes + 1};
    }
    case SX_RESULT: sources = operands(builder.node(sources[0])); break;
    default: break;
  }
  // An operand that was stretched to fit only has the size because another has.
  std::optional<Axis> found;
  for (const Id source : sources) {
    const sx_node& operand = builder.node(source);
    if (operand.type.rank != type.rank) continue;
    if (operand.type.dims[axis.number] != type.dims[axis.number]) continue;
    if (operand.op != SX_BROADCAST) return Axis{source, axis.number};
    if (!found) found = Axis{source, axis.number};
  }
  return found;
}

}  // namespace

void note_size(Diagnostic& error, const Trace& trace, Id tensor, int axis) {
  const ir::Builder& builder = trace.builder;
  const int64_t size = builder.type(tensor).dims[axis];
  Axis earliest{tensor, axis};
  for (std::optional at = earliest; at; at = step_back(builder, *at, size)) {
    if (builder.type(at->tensor).dims[at->number] == size) earliest = *at;
  }
  const auto loader = trace.loader_of.find(earliest.tensor);
  const bool is_batch_size = loader != trace.loader_of.end() && earliest.number == 0;
  const sx_origin* form =
      user_origin(is_batch_size ? loader->second : builder.node(earliest.tensor).origin);
  if (form == nullptr) return;
  const char* what = *form->callee == '\0' ? "form" : form->callee;
  error.notes.push_back({fmt::format("{} comes from this {}", size, what), form});
}

}  // namespace sx::lang
