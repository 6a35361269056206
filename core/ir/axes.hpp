// Shapes, and the orders of axes that SX_TRANSPOSE takes.
#pragma once

#include <numeric>
#include <sexpgpu/graph.hpp>

namespace sx::ir {

// A transpose's order of axes, or the starts of a slice or a pad.
inline Shape axis_attributes(const sx_node& node) {
  return {node.attributes, node.attributes + node.attribute_count};
}

inline Shape prefixed(int64_t first, Shape rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

inline Shape in_order(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

inline Shape swapping(size_t rank, int a, int b) {
  Shape axes = in_order(rank);
  std::swap(axes[a], axes[b]);
  return axes;
}

// The order that undoes `axes`.
inline Shape inverse(const Shape& axes) {
  Shape undone(axes.size());
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) undone[axes[axis]] = axis;
  return undone;
}

inline Shape picked(const Shape& from, const Shape& axes) {
  Shape items;
  for (const int64_t axis : axes) items.push_back(from[axis]);
  return items;
}

}  // namespace sx::ir
