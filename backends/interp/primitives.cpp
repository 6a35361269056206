#include "backends/interp/primitives.hpp"

#include <numeric>
#include <sexpgpu/error.hpp>
#include <sexpgpu/graph.hpp>

namespace sx::interp {
namespace {

// Maps the indices of `shape` to positions in another tensor.
struct Layout {
  Shape shape, strides;
  int64_t offset = 0;
};

// Calls visit(row-major position in the layout's shape, position in the other tensor).
template <class Visit>
void for_each_position(const Layout& layout, const Visit& visit) {
  Shape index(layout.shape.size());
  int64_t other = layout.offset;
  for (int64_t position = 0, count = product(layout.shape); position < count; ++position) {
    visit(position, other);
    for (size_t axis = index.size(); axis-- > 0;) {
      other += layout.strides[axis];
      if (++index[axis] < layout.shape[axis]) break;
      other -= layout.strides[axis] * layout.shape[axis];
      index[axis] = 0;
    }
  }
}

Layout repeating(const Shape& large, const Shape& small) {
  Layout layout{large, strides_of(small)};
  for (size_t axis = 0; axis < small.size(); ++axis) {
    if (small[axis] == 1) layout.strides[axis] = 0;
  }
  return layout;
}

Layout window(const Shape& inner, const Shape& outer, const int64_t* starts) {
  Layout layout{inner, strides_of(outer)};
  for (size_t axis = 0; axis < inner.size(); ++axis) {
    layout.offset += starts[axis] * layout.strides[axis];
  }
  return layout;
}

Layout transposed(const Shape& from, const Shape& to, const int64_t* axes) {
  const Shape strides = strides_of(from);
  Layout layout{to, strides};
  for (size_t axis = 0; axis < to.size(); ++axis) layout.strides[axis] = strides[axes[axis]];
  return layout;
}

Layout flipped(const Shape& shape, int64_t axis) {
  Layout layout{shape, strides_of(shape)};
  layout.offset = (shape[axis] - 1) * layout.strides[axis];
  layout.strides[axis] = -layout.strides[axis];
  return layout;
}

Elements read(const Elements& x, const Layout& layout) {
  Elements result(product(layout.shape));
  for_each_position(layout, [&](int64_t to, int64_t from) { result[to] = x[from]; });
  return result;
}

Elements pad(const Elements& x, const Layout& layout, int64_t count) {
  Elements result(count);
  for_each_position(layout, [&](int64_t from, int64_t to) { result[to] = x[from]; });
  return result;
}

Elements pointwise(const sx_node& node, sx_dtype from, const Tensors& operands) {
  Elements result(operands[0]->size());
  std::array<Element, 3> elements{};
  for (size_t position = 0; position < result.size(); ++position) {
    for (size_t i = 0; i < operands.size(); ++i) elements[i] = (*operands[i])[position];
    result[position] = pointwise_element(node, from, elements);
  }
  return result;
}

Elements reduce(sx_op op, const Elements& x, const Type& from, const Type& to) {
  const Element least = is_float(to.dtype) ? from_real(-HUGE_VAL) : INT64_MIN;
  const sx_op combine = op == SX_SUM ? SX_ADD : SX_MAXIMUM;
  Elements result(to.count(), op == SX_SUM ? 0 : least);
  for_each_position(repeating(from.shape(), to.shape()), [&](int64_t source, int64_t total) {
    result[total] = arithmetic(combine, to.dtype, result[total], x[source]);
  });
  return result;
}

Elements cumsum(Elements x, const Type& type, int64_t axis) {
  const int64_t stride = strides_of(type.shape())[axis];
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    if (i / stride % type.dims[axis] > 0)
      x[i] = arithmetic(SX_ADD, type.dtype, x[i - stride], x[i]);
  }
  return x;
}

Elements matmul(const Elements& a, const Elements& b, const Type& of_a, const Type& type) {
  const int64_t m = type.dims[type.rank - 2], n = type.dims[type.rank - 1];
  const int64_t k = of_a.dims[of_a.rank - 1];
  Elements result(type.count());
  for (int64_t row = 0, rows = type.count() / n; row < rows; ++row) {
    Element* sums = &result[row * n];
    for (int64_t inner = 0; inner < k; ++inner) {
      const double factor = to_real(a[row * k + inner]);
      const Element* line = &b[(row / m * k + inner) * n];
      for (int64_t column = 0; column < n; ++column) {
        sums[column] = from_real(to_real(sums[column]) + factor * to_real(line[column]));
      }
    }
  }
  return result;
}

// Calls visit(position among the rows that `ids` name, position in the table).
template <class Visit>
void for_each_indexed(const Type& table, const Elements& ids, const Visit& visit) {
  const int64_t width = table.count() / table.dims[0];
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    if (ids[i] < 0 || ids[i] >= table.dims[0]) continue;
    for (int64_t j = 0; j < width; ++j) visit(i * width + j, ids[i] * width + j);
  }
}

Elements gather(const Elements& table, const Type& of_table, const Elements& ids, int64_t count) {
  Elements result(count);
  for_each_indexed(of_table, ids, [&](int64_t to, int64_t from) { result[to] = table[from]; });
  return result;
}

Elements scatter_add(Elements table, const Type& type, const Elements& ids,
                     const Elements& updates) {
  for_each_indexed(type, ids, [&](int64_t from, int64_t to) {
    table[to] = arithmetic(SX_ADD, type.dtype, table[to], updates[from]);
  });
  return table;
}

Elements iota(int64_t count) {
  Elements result(count);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

Elements compute_wide(const sx_graph& graph, const sx_node& node, const Tensors& operands) {
  const Type to = node.type;
  const int64_t* numbers = node.attributes;
  if (node.op == SX_CONSTANT) return {numbers, numbers + node.attribute_count};
  if (node.op == SX_IOTA) return iota(to.count());

  const Type from = type_at(graph, node.operands[0]);
  const Elements& x = *operands[0];
  if (is_pointwise(node.op)) return pointwise(node, from.dtype, operands);
  switch (node.op) {
    case SX_RESHAPE: return x;
    case SX_TRANSPOSE: return read(x, transposed(from.shape(), to.shape(), numbers));
    case SX_BROADCAST: return read(x, repeating(to.shape(), from.shape()));
    case SX_SLICE: return read(x, window(to.shape(), from.shape(), numbers));
    case SX_PAD: return pad(x, window(from.shape(), to.shape(), numbers), to.count());
    case SX_FLIP: return read(x, flipped(to.shape(), numbers[0]));
    case SX_SUM:
    case SX_MAX: return reduce(node.op, x, from, to);
    case SX_CUMSUM: return cumsum(x, to, numbers[0]);
    case SX_MATMUL: return matmul(x, *operands[1], from, to);
    case SX_GATHER: return gather(x, from, *operands[1], to.count());
    case SX_SCATTER_ADD: return scatter_add(x, to, *operands[1], *operands[2]);
    default: throw NodeError("interp does not know this primitive", &node);
  }
}

}  // namespace

Elements compute(const sx_graph& graph, const sx_node& node, const Tensors& operands) {
  Elements result = compute_wide(graph, node, operands);
  if (node.type.dtype == SX_F32) return result;
  for (Element& element : result) element = narrow(element, node.type.dtype);
  return result;
}

}  // namespace sx::interp
