// Reading graphs.
#pragma once

#include <bit>
#include <sexpgpu/type.hpp>

namespace sx {

using Id = sx_id;

inline constexpr auto op_names = std::to_array<std::string_view>(
    {"input",  "constant",    "iota",    "identity",  "stop-gradient", "cast",      "neg",
     "abs",    "exp",         "log",     "sqrt",      "tanh",          "erf",       "sin",
     "cos",    "floor",       "not",     "add",       "sub",           "mul",       "div",
     "mod",    "pow",         "maximum", "minimum",   "equal",         "less",      "less-equal",
     "and",    "or",          "random",  "select",    "reshape",       "transpose", "broadcast",
     "slice",  "pad",         "flip",    "sum",       "max",           "cumsum",    "matmul",
     "gather", "scatter-add", "check",   "composite", "loop",          "result"});
static_assert(op_names.size() == SX_OP_COUNT);

constexpr std::string_view name_of(sx_op op) { return op_names.at(op); }
constexpr bool is_pointwise(sx_op op) { return op >= SX_IDENTITY && op <= SX_SELECT; }
constexpr bool is_view(sx_op op) { return op >= SX_RESHAPE && op <= SX_FLIP; }
constexpr bool is_reduction(sx_op op) { return op == SX_SUM || op == SX_MAX; }

inline const sx_node& node_at(const sx_graph& graph, Id id) {
  const auto* nodes = reinterpret_cast<const char*>(graph.nodes);
  return *reinterpret_cast<const sx_node*>(nodes + size_t{id} * graph.node_stride);
}

inline std::span<const Id> outputs(const sx_graph& graph) {
  return {graph.outputs, graph.output_count};
}
inline std::span<const Id> operands(const sx_node& node) {
  return {node.operands, node.operand_count};
}
inline std::span<const int64_t> attributes(const sx_node& node) {
  return {node.attributes, node.attribute_count};
}
inline Type type_at(const sx_graph& graph, Id id) { return node_at(graph, id).type; }

// One element of an SX_CONSTANT.
inline double constant_at(const sx_node& node, size_t position) {
  const int64_t bits = node.attributes[position];
  return is_float(node.type.dtype) ? std::bit_cast<double>(bits) : double(bits);
}

// Whether only a kernel pack can run this node.
inline bool is_native(const sx_node& node) {
  return node.op == SX_COMPOSITE && node.attribute_count != 0;
}

// The numbers that a native node was given at compile time.
inline std::vector<double> settings_of(const sx_node& node) {
  std::vector<double> settings;
  for (uint32_t i = 1; i < node.attribute_count; ++i)
    settings.push_back(std::bit_cast<double>(node.attributes[i]));
  return settings;
}

// The innermost form in the user's own files, else the outermost; null only if `origin` is.
inline const sx_origin* user_origin(const sx_origin* origin) {
  while (origin != nullptr && origin->in_library != 0 && origin->caller != nullptr) {
    origin = origin->caller;
  }
  return origin;
}

}  // namespace sx
