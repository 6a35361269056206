#include "core/conformance/random_graph.hpp"

#include <numeric>
#include <utility>

namespace sx::conformance {
namespace {

constexpr int64_t most_elements = 40000;
constexpr std::array<int64_t, 16> sizes{1, 2, 2, 3, 3, 4, 5, 6, 7, 12, 15, 16, 17, 33, 63, 65};

class Generator {
 public:
  explicit Generator(Case& c) : c_(c) {}

  void generate() {
    Shape shape;
    for (int64_t axes = 1 + c_.below(4); axes > 0; --axes) shape.push_back(size_beside(shape));
    values_.push_back(fresh(shape));
    for (int64_t steps = 4 + c_.below(12); steps > 0; --steps) {
      values_.push_back(step(c_.term(chance(4) ? pick(values_) : values_.back())));
    }
    Ids outputs{values_.back()};
    for (int64_t more = c_.below(3); more > 0; --more) outputs.push_back(pick(values_));
    for (const Id output : outputs) c_.expect("output", output, accumulated);
    if (!chance(4)) c_.expect_gradients(outputs, variables_, accumulated);
  }

 private:
  bool chance(int64_t one_in) { return c_.below(one_in) == 0; }
  int axis_of(Term x) { return int(c_.below(x.type().rank)); }

  template <class Items>
  typename Items::value_type pick(const Items& items) {
    return items[c_.below(std::ssize(items))];
  }

  // One by which a tensor of this shape may grow.
  int64_t size_beside(const Shape& shape) {
    return std::clamp<int64_t>(most_elements / product(shape), 1, pick(sizes));
  }

  Term fresh(const Shape& shape) { return c_.term(variables_.emplace_back(c_.uniform(shape))); }

  Shape collapsed(Shape shape) {
    for (int64_t& size : shape) size = chance(2) ? 1 : size;
    return shape;
  }

  // Where possible an earlier value, so that the graph is not a tree.
  Term partner(const Shape& shape) {
    Ids fitting;
    for (const Id id : values_) {
      if (c_.type(id).count() == product(shape)) fitting.push_back(id);
    }
    if (!fitting.empty() && !chance(3)) return c_.term(c_.reshape(pick(fitting), shape));
    return c_.term(c_.broadcast(fresh(chance(2) ? shape : collapsed(shape)), shape));
  }

  Id step(Term x) {
    switch (c_.below(16)) {
      case 0:
      case 1: return unary(x);
      case 2:
      case 3:
      case 4: return binary(x, partner(x.shape()));
      case 5: return reshape(x);
      case 6: return transpose(x);
      case 7: return window(x);
      case 8: return broadcast(x);
      case 9: return chance(2) ? c_.flip(x, axis_of(x)) : running_mean(x);
      case 10: return reduce(x);
      case 11: return binary(x, c_.term(c_.broadcast(reduce(x), x.shape())));
      case 12: return index(x);
      case 13: return chance(3) ? loop(x) : transpose(x);
      default: return matmul(x);
    }
  }

  Id unary(Term x) {
    switch (c_.below(5)) {
      case 0: return apply(pick(std::array{SX_TANH, SX_ERF, SX_SIN, SX_COS, SX_NEG}), x);
      case 1: return apply(SX_EXP, -(x * x));
      case 2: return apply(pick(std::array{SX_LOG, SX_SQRT}), x * x + 1.0);
      case 3: return apply(pick(std::array{SX_MAXIMUM, SX_MINIMUM}), x, fresh(x.shape()));
      default: return x * 0.75 + 0.25;
    }
  }

  Id binary(Term x, Term y) {
    switch (c_.below(5)) {
      case 0: return (x + y) * 0.625;
      case 1: return x - y * 0.5;
      case 2: return x * apply(SX_TANH, y);
      case 3: return x / (y * y + 1.0);
      default: return select(c_.small(x.shape(), SX_BOOL), x, y);
    }
  }

  // Deals the prime factors out to new axes.
  Id reshape(Term x) {
    Shape shape(1 + c_.below(4), 1);
    int64_t rest = x.type().count();
    for (int64_t factor = 2; rest > 1; ++factor) {
      for (; rest % factor == 0; rest /= factor) shape[c_.below(std::ssize(shape))] *= factor;
    }
    return c_.reshape(x, shape);
  }

  Id transpose(Term x) {
    Shape axes(x.type().rank);
    std::iota(axes.begin(), axes.end(), 0);
    for (int64_t i = std::ssize(axes); i > 1; --i) std::swap(axes[i - 1], axes[c_.below(i)]);
    return c_.transpose(x, axes);
  }

  Id window(Term x) {
    Shape shape = x.shape(), starts(shape.size());
    const int axis = axis_of(x);
    const int64_t margin = c_.below(shape[axis]);
    starts[axis] = c_.below(margin + 1);
    const bool pads = chance(2) && product(shape) < most_elements;
    shape[axis] += pads ? margin : -margin;
    return pads ? c_.pad(x, starts, shape) : c_.slice(x, starts, shape);
  }

  Id broadcast(Term x) {
    Shape shape = x.shape();
    if (shape.size() < 4) shape.insert(shape.begin() + c_.below(std::ssize(shape) + 1), 1);
    const Id source = c_.reshape(x, shape);
    for (int64_t& size : shape) size = size == 1 ? size_beside(shape) : size;
    return c_.broadcast(source, shape);
  }

  Id running_mean(Term x) {
    const int axis = axis_of(x);
    return c_.term(c_.cumsum(x, axis)) * (1 / double(x.shape()[axis]));
  }

  Id reduce(Term x) {
    const Shape shape = collapsed(x.shape());
    if (chance(3)) return c_.reduce(SX_MAX, x * 0.5 + fresh(x.shape()), shape);
    const double share = double(product(shape)) / double(x.type().count());
    return c_.term(c_.reduce(SX_SUM, x, shape)) * share;
  }

  Id index(Term x) {
    Shape shape = x.shape();
    const int64_t rows = std::exchange(shape[0], 1);
    shape[0] = size_beside(shape);
    const Term ids = c_.whole({SX_I32, {shape[0]}}, -1, rows);
    if (chance(2)) return c_.gather(x, ids);
    return c_.scatter_add(x, ids, partner(shape) * std::min(1.0, double(rows) / double(shape[0])));
  }

  Id matmul(Term x) {
    Shape left = x.shape();
    if (left.size() == 1) left.insert(left.begin() + c_.below(2), 1);
    const size_t rows = left.size() - 2, columns = rows + 1;
    Shape right = left, swap(left.size());
    right[rows] = left[columns];
    right[columns] = std::min(size_beside({x.type().count() / left[rows]}),
                              size_beside({x.type().count() / left[columns]}));
    if (chance(4) && left[rows] <= left[columns]) right[columns] = left[rows];
    std::iota(swap.begin(), swap.end(), 0);
    std::swap(swap[rows], swap[columns]);
    const bool transposed = chance(2);
    if (transposed) std::swap(right[rows], right[columns]);
    const Id other = partner(right);
    const Id result =
        c_.matmul(c_.reshape(x, left), transposed ? c_.transpose(other, swap) : other);
    return c_.term(result) * std::min(1.0, 2 / double(left[columns]));
  }

  Id loop(Term x) {
    const int axis = axis_of(x);
    const ir::Graph body = trace({turn_type, x.type(), x.type()}, [&](const Terms& in) {
      return Ids{apply(SX_SIN, Term{in[1].builder, in[1].builder.flip(in[1], axis)} + in[2])};
    });
    const int64_t turns = 2 + c_.below(2);
    return c_.loop(turns, body, {x}, {partner(x.shape())})[0];
  }

  Case& c_;
  Ids values_, variables_;  // all are f32, with at least one axis
};

}  // namespace

void add_random_graph(Case& c) { Generator(c).generate(); }

}  // namespace sx::conformance
