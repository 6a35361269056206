#include "core/ir/affine.hpp"

#include <numeric>

#include "core/ir/axes.hpp"

namespace sx::ir {
namespace {

using Form = std::optional<Affine>;

constexpr int64_t largest = int64_t{1} << 30;  // so that nothing wraps, here or on a device
constexpr int most_nodes_visited = 256;

bool is_constant(const Affine& x) { return x.least() == x.greatest(); }

Affine scaled(Affine x, int64_t factor) {
  x.offset *= factor;
  for (int64_t& step : x.steps) step *= factor;
  return x;
}

Affine added(Affine x, const Affine& y) {
  x.offset += y.offset;
  for (size_t axis = 0; axis < x.steps.size(); ++axis) x.steps[axis] += y.steps[axis];
  return x;
}

// Axes can always be split, but merged only where the outer one carries on from the inner.
Form reshaped(const Affine& x, const Shape& shape) {
  Affine result{shape, Shape(shape.size()), x.offset};
  size_t from = x.shape.size();
  int64_t left = 1, step = 0;  // of the run of old axes being handed out
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      if (x.shape[--from] == 1) continue;
      if (left == 1) step = x.steps[from];
      if (x.steps[from] != step * left) return {};
      left *= x.shape[from];
    }
    result.steps[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

Form of_node(const sx_node& node, const std::vector<Affine>& sources) {
  const Shape shape = Type(node.type).shape();
  Affine x = sources.empty() ? Affine{shape, Shape(shape.size())} : sources[0];
  switch (node.op) {
    case SX_CONSTANT:
      if (node.attribute_count != 1) return {};
      x.offset = node.attributes[0];
      return x;
    case SX_IOTA: return Affine{shape, strides_of(shape)};
    case SX_CAST: return x;
    case SX_NEG: return scaled(x, -1);
    case SX_ADD: return added(x, sources[1]);
    case SX_SUB: return added(x, scaled(sources[1], -1));
    case SX_MUL:
      if (is_constant(x)) return scaled(sources[1], x.offset);
      return is_constant(sources[1]) ? Form(scaled(x, sources[1].offset)) : Form();
    case SX_RESHAPE: return reshaped(x, shape);
    case SX_BROADCAST: return Affine{shape, x.steps, x.offset};
    case SX_TRANSPOSE:
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        x.steps[axis] = sources[0].steps[node.attributes[axis]];
      }
      return Affine{shape, x.steps, x.offset};
    case SX_SLICE:
      return Affine{shape, x.steps,
                    std::inner_product(x.steps.begin(), x.steps.end(), node.attributes, x.offset)};
    default: return {};
  }
}

Form search(const Builder& builder, Id id, int& budget) {
  const sx_node& node = builder.node(id);
  const bool is_signed = node.type.dtype == SX_I32 || node.type.dtype == SX_I64;
  if (!is_signed || node.subgraph_count != 0 || --budget < 0) return {};
  std::vector<Affine> sources;
  for (const Id operand : operands(node)) {
    Form source = search(builder, operand, budget);
    if (!source) return {};
    sources.push_back(std::move(*source));
  }
  Form form = of_node(node, sources);
  if (!form) return {};
  for (size_t axis = 0; axis < form->shape.size(); ++axis) {
    if (form->shape[axis] == 1) form->steps[axis] = 0;
  }
  return form->least() >= -largest && form->greatest() <= largest ? form : Form();
}

// x from `start`, for `size` along `axis`; zeros where that lies outside it.
Id window(Builder& builder, Id x, int axis, int64_t start, int64_t size) {
  Shape shape = builder.type(x).shape();
  Shape starts(shape.size());
  starts[axis] = std::max<int64_t>(-start, 0);
  shape[axis] = starts[axis] + std::max(shape[axis], start + size);
  x = builder.pad(x, starts, shape);
  starts[axis] += start;
  shape[axis] = size;
  return builder.slice(x, starts, shape);
}

// From x[groups length width] to [groups count rest width], where run r starts at r * step and
// the last ends where x does. Runs that overlap come from copies of x, laid end to end and cut
// again into pieces that are one step longer.
Id runs(Builder& builder, Id x, int64_t count, int64_t step) {
  const Type type = builder.type(x);
  const int64_t groups = type.dims[0], length = type.dims[1], width = type.dims[2];
  const int64_t rest = length - (count - 1) * step;
  int64_t pitch = step;
  if (rest > step) {
    x = builder.broadcast(builder.reshape(x, {groups, 1, length, width}),
                          {groups, count, length, width});
    x = builder.reshape(x, {groups, count * length, width});
    pitch += length;
  }
  x = builder.reshape(window(builder, x, 1, 0, count * pitch), {groups, count, pitch, width});
  return window(builder, x, 2, 0, rest);
}

Id strided_view(Builder& builder, Id table, const Affine& ids) {
  // The shortest axes go first: an overlap costs the gradient a pass for each run.
  Shape order = in_order(ids.shape.size());
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return ids.shape[axis]; });

  const Shape rows = builder.type(table).shape();
  const int64_t width = product(rows) / rows[0];
  Id x = window(builder, table, 0, ids.least(), ids.greatest() - ids.least() + 1);
  Shape sizes, places(order.size());
  for (const int64_t axis : order) {
    const int64_t step = std::abs(ids.steps[axis]), count = step == 0 ? 1 : ids.shape[axis];
    const int64_t groups = product(sizes), length = builder.type(x).count() / groups / width;
    if (count > 1 && (step > 1 || count < length)) {
      x = runs(builder, builder.reshape(x, {groups, length, width}), count, step);
    }
    places[axis] = std::ssize(sizes);
    sizes.push_back(count);
  }

  Shape shape = ids.shape;
  for (size_t axis = 1; axis < rows.size(); ++axis) {
    places.push_back(std::ssize(sizes));
    sizes.push_back(rows[axis]);
    shape.push_back(rows[axis]);
  }
  x = builder.transpose(builder.reshape(x, sizes), places);
  for (int axis = 0; axis < std::ssize(ids.steps); ++axis) {
    if (ids.steps[axis] < 0) x = builder.flip(x, axis);
  }
  return builder.broadcast(x, shape);
}

}  // namespace

int64_t Affine::least() const {
  int64_t sum = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    sum += std::min<int64_t>(steps[axis], 0) * (shape[axis] - 1);
  }
  return sum;
}

int64_t Affine::greatest() const { return -scaled(*this, -1).least(); }

std::optional<Affine> affine_form(const Builder& builder, Id id) {
  int budget = most_nodes_visited;
  return search(builder, id, budget);
}

Id gather_or_view(Builder& builder, Id table, Id ids) {
  const Form form = affine_form(builder, ids);
  return form ? strided_view(builder, table, *form) : builder.gather(table, ids);
}

}  // namespace sx::ir
