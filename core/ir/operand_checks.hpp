// The vocabulary of the shape rules: demands on a node's operands, each with its error message.
#pragma once

#include <fmt/core.h>

#include "core/ir/builder.hpp"

namespace sx::ir {

// A set of dtypes.
struct Kind {
  std::string_view name;
  bool (*holds)(sx_dtype);
};

class OperandChecks {
 public:
  OperandChecks(const sx_node& node, std::span<const sx_node* const> operands)
      : node_(node), operands_(operands) {}

 protected:
  struct Blame {
    size_t operand;
    int axis = -1;
  };

  // The message follows the primitive's name.
  template <class... Values>
  [[noreturn]] void fail(std::initializer_list<Blame> blamed, fmt::format_string<Values...> format,
                         Values&&... values) const {
    std::vector<ShapeError::Culprit> culprits;
    for (const Blame& blame : blamed)
      culprits.push_back({node_.operands[blame.operand], blame.axis});
    const std::string name(node_.op == SX_COMPOSITE ? node_.name : name_of(node_.op));
    throw ShapeError(name + " " + fmt::format(format, std::forward<Values>(values)...),
                     node_.origin, std::move(culprits));
  }

  Type type(size_t operand) const {
    const sx_node& source = *operands_[operand];
    if (source.subgraph_count != 0) fail({{operand}}, "must name one of its operand's results");
    return source.type;
  }
  std::string shape_text(size_t operand) const { return to_string(type(operand).shape()); }

  void expect(size_t operand_count, size_t attribute_count) const {
    if (operands_.size() != operand_count) {
      fail({}, "takes {} operand{}, not {}", operand_count, operand_count == 1 ? "" : "s",
           operands_.size());
    }
    if (node_.attribute_count != attribute_count) {
      fail({}, "takes {} attributes, not {}", attribute_count, node_.attribute_count);
    }
  }
  void expect_kind(size_t operand, Kind kind) const {
    const sx_dtype dtype = type(operand).dtype;
    if (!kind.holds(dtype)) fail({{operand}}, "takes {}, not {}", kind.name, name_of(dtype));
  }
  void expect_same_dtype(size_t a, size_t b) const {
    if (type(a).dtype == type(b).dtype) return;
    fail({{a}, {b}}, "cannot mix {} with {}", name_of(type(a).dtype), name_of(type(b).dtype));
  }
  void expect_same_rank(size_t a, size_t b) const {
    if (type(a).rank == type(b).rank) return;
    fail({{a}, {b}}, "needs operands of one rank, not {} and {}", shape_text(a), shape_text(b));
  }
  void expect_same_sizes(size_t a, size_t b, int leading_axes) const {
    const Type first = type(a), second = type(b);
    for (int axis = 0; axis < leading_axes; ++axis) {
      if (first.dims[axis] == second.dims[axis]) continue;
      fail({{a, axis}, {b, axis}}, "has operands that differ on axis {}: {} against {}", axis,
           first.dims[axis], second.dims[axis]);
    }
  }
  void expect_same_shape(size_t a, size_t b) const {
    expect_same_rank(a, b);
    expect_same_sizes(a, b, type(a).rank);
  }
  void expect_operand(size_t operand, const Type& wanted) const {
    if (type(operand) == wanted) return;
    fail({{operand}}, "needs {} as operand {}, not {}", to_string(wanted), operand + 1,
         to_string(type(operand)));
  }

  const sx_node& node_;
  std::span<const sx_node* const> operands_;
};

}  // namespace sx::ir
