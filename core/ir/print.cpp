#include "core/ir/print.hpp"

#include <fmt/core.h>

namespace sx::ir {
namespace {

constexpr size_t most_elements_shown = 8;

std::string elements_text(const sx_node& constant) {
  std::string text;
  for (size_t i = 0; i < std::min<size_t>(constant.attribute_count, most_elements_shown); ++i) {
    text += is_float(constant.type.dtype) ? fmt::format(" {:g}", constant_at(constant, i))
                                          : fmt::format(" {}", constant.attributes[i]);
  }
  return constant.attribute_count > most_elements_shown ? text + " ..." : text;
}

// What follows the primitive's name and operands.
std::string details(const sx_node& node, const std::vector<std::string>& input_names) {
  const Shape numbers(node.attributes, node.attributes + node.attribute_count);
  switch (node.op) {
    case SX_INPUT: return numbers[0] < std::ssize(input_names) ? " " + input_names[numbers[0]] : "";
    case SX_CONSTANT: return elements_text(node);
    case SX_IDENTITY: return "";
    case SX_CHECK:
    case SX_COMPOSITE: {
      std::string text = fmt::format(" \"{}\"{}", node.name, is_native(node) ? " native" : "");
      for (const double setting : settings_of(node)) text += fmt::format(" {}", setting);
      return text;
    }
    case SX_LOOP: return fmt::format(" turns {} carried {}", numbers[0], numbers[1]);
    default: return numbers.empty() ? "" : " " + to_string(numbers);
  }
}

std::string type_text(const sx_node& node) {
  return node.subgraph_count == 0 ? " : " + to_string(Type(node.type)) : "";
}

std::string position(const sx_node& node, std::string_view before) {
  const sx_origin* at = user_origin(node.origin);
  return at == nullptr ? "" : fmt::format("{}{}:{}:{}", before, at->file, at->line, at->column);
}

std::string references(std::span<const Id> ids) {
  std::string text;
  for (const Id id : ids) text += fmt::format(" %{}", id);
  return text;
}

void write_text(std::string& text, const sx_graph& graph,
                const std::vector<std::string>& input_names, const std::string& indent) {
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    text += fmt::format("{}%{} = {}{}{}{}{}\n", indent, id, name_of(node.op),
                        references(operands(node)), details(node, input_names), type_text(node),
                        position(node, "  ; "));
    for (size_t i = 0; i < node.subgraph_count; ++i) {
      if (i > 0) text += indent + "  gradient rule:\n";
      write_text(text, *node.subgraphs[i], {}, indent + "    ");
    }
  }
  text += fmt::format("{}return{}\n", indent, references(outputs(graph)));
}

// Nodes are named by `prefix` and their id. A subgraph is a cluster that feeds its node.
void write_dot(std::string& text, const sx_graph& graph,
               const std::vector<std::string>& input_names, const std::string& prefix) {
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    const std::string name = prefix + std::to_string(id);
    const std::string label = fmt::format("{}{}{}{}", name_of(node.op), details(node, input_names),
                                          type_text(node), position(node, "\n"));
    text += fmt::format("  {} [label={}];\n", name, dot_string(label));
    for (const Id operand : operands(node)) {
      text += fmt::format("  {}{} -> {};\n", prefix, operand, name);
    }
    for (size_t i = 0; i < node.subgraph_count; ++i) {
      const std::string inner = fmt::format("{}_{}_", name, i);
      text += fmt::format("  subgraph cluster_{} {{\n", inner);
      write_dot(text, *node.subgraphs[i], {}, inner);
      text += fmt::format("  }}\n  {}return -> {} [style=dashed];\n", inner, name);
    }
  }
  text += fmt::format("  {}return [label=\"return\"];\n", prefix);
  for (const Id id : outputs(graph)) text += fmt::format("  {0}{1} -> {0}return;\n", prefix, id);
}

}  // namespace

std::string dot_string(const std::string& raw) {
  std::string text = "\"";
  for (const char letter : raw) {
    if (letter == '"' || letter == '\\' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + "\"";
}

std::string to_text(const sx_graph& graph, const std::vector<std::string>& input_names) {
  std::string text;
  write_text(text, graph, input_names, "");
  return text;
}

std::string to_dot(const sx_graph& graph, const std::vector<std::string>& input_names) {
  std::string text = "digraph {\n  node [shape=box];\n";
  write_dot(text, graph, input_names, "n");
  return text + "}\n";
}

}  // namespace sx::ir
