// Graphs as text.
#pragma once

#include "core/ir/graph.hpp"

namespace sx::ir {

// A line for each node, with its source position; subgraphs are indented under their node.
std::string to_text(const sx_graph& graph, const std::vector<std::string>& input_names = {});

// The same in Graphviz's DOT language.
std::string to_dot(const sx_graph& graph, const std::vector<std::string>& input_names = {});

// Any text, quoted for DOT.
std::string dot_string(const std::string& raw);

}  // namespace sx::ir
