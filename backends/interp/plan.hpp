// When values are freed, and the report of what a program costs.
#pragma once

#include <sexpgpu/graph.hpp>
#include <unordered_map>

namespace sx::interp {

using Timings = std::unordered_map<const sx_node*, double>;  // in seconds

// For each node, the values that nothing needs once it has run.
std::vector<std::vector<Id>> expiries(const sx_graph& graph);

// The peak memory, and a kernel for each node that computes.
void report_plan(const sx_graph& graph, const Timings& timings, const sx_plan_visitor& visitor);

}  // namespace sx::interp
