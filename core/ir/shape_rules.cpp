#include "core/ir/shape_rules.hpp"

#include "core/ir/axes.hpp"
#include "core/ir/operand_checks.hpp"

namespace sx::ir {
namespace {

// Far beyond any memory, yet small enough that sums of sizes in bytes do not overflow.
constexpr int64_t most_elements = int64_t{1} << 48;

constexpr Kind anything{"anything", [](sx_dtype) { return true; }};
constexpr Kind numeric{"numbers", [](sx_dtype dtype) { return dtype != SX_BOOL; }};
constexpr Kind floats{"floats", is_float};
constexpr Kind booleans{"bool", [](sx_dtype dtype) { return dtype == SX_BOOL; }};
constexpr Kind long_integers{"i64", [](sx_dtype dtype) { return dtype == SX_I64; }};

Type with_dtype(Type type, sx_dtype dtype) {
  type.dtype = dtype;
  return type;
}

Type output_type(const sx_graph& graph, size_t number) {
  return type_at(graph, graph.outputs[number]);
}

class Rules : OperandChecks {
 public:
  using OperandChecks::OperandChecks;

  Type infer() const {
    switch (node_.op) {
      case SX_INPUT: expect(0, 1); return asked(node_.type.dtype);
      case SX_CONSTANT: return constant();
      case SX_IOTA: return iota();
      case SX_IDENTITY: expect(1, 1); return type(0);
      case SX_STOP_GRADIENT: return alike(1, anything);
      case SX_CAST: return with_dtype(alike(1, anything), node_.type.dtype);
      case SX_NEG:
      case SX_ABS: return alike(1, numeric);
      case SX_EXP:
      case SX_LOG:
      case SX_SQRT:
      case SX_TANH:
      case SX_ERF:
      case SX_SIN:
      case SX_COS:
      case SX_FLOOR: return alike(1, floats);
      case SX_NOT: return alike(1, booleans);
      case SX_ADD:
      case SX_SUB:
      case SX_MUL:
      case SX_DIV:
      case SX_MOD:
      case SX_MAXIMUM:
      case SX_MINIMUM: return alike(2, numeric);
      case SX_POW: return alike(2, floats);
      case SX_EQUAL:
      case SX_LESS:
      case SX_LESS_EQUAL: return with_dtype(alike(2, anything), SX_BOOL);
      case SX_AND:
      case SX_OR: return alike(2, booleans);
      case SX_RANDOM: return alike(2, long_integers);
      case SX_SELECT: return select();
      case SX_RESHAPE: return reshape();
      case SX_TRANSPOSE: return transpose();
      case SX_BROADCAST: return broadcast();
      case SX_SLICE:
      case SX_PAD: return window();
      case SX_FLIP: return along_axis(anything);
      case SX_SUM: return reduce(numeric);
      case SX_MAX: return reduce(anything);
      case SX_CUMSUM: return along_axis(numeric);
      case SX_MATMUL: return matmul();
      case SX_GATHER: expect(2, 0); return gathered();
      case SX_SCATTER_ADD: return scatter_add();
      case SX_CHECK: return check();
      case SX_COMPOSITE: return composite();
      case SX_LOOP: return loop();
      case SX_RESULT: return result();
      case SX_OP_COUNT: break;
    }
    throw ShapeError("unknown primitive", node_.origin, {});
  }

 private:
  Type asked(sx_dtype dtype) const {
    return checked_type(dtype, {node_.type.dims, size_t(node_.type.rank)}, node_.origin);
  }

  Type constant() const {
    const Type result = asked(node_.type.dtype);
    if (result.count() != node_.attribute_count) {
      fail({}, "{} holds {} elements, not {}", to_string(result), result.count(),
           node_.attribute_count);
    }
    expect(0, result.count());
    return result;
  }

  Type iota() const {
    expect(0, 0);
    const sx_dtype dtype = node_.type.dtype;
    if (dtype != SX_I32 && dtype != SX_I64) fail({}, "gives i32 or i64, not {}", name_of(dtype));
    return asked(dtype);
  }

  Type alike(size_t count, Kind kind) const {
    expect(count, 0);
    for (size_t i = 0; i < count; ++i) expect_kind(i, kind);
    for (size_t i = 1; i < count; ++i) {
      expect_same_dtype(0, i);
      expect_same_shape(0, i);
    }
    return type(0);
  }

  Type select() const {
    expect(3, 0);
    expect_kind(0, booleans);
    expect_same_dtype(1, 2);
    expect_same_shape(1, 2);
    expect_same_shape(0, 1);
    return type(1);
  }

  Type reshape() const {
    const Type from = alike(1, anything), to = asked(from.dtype);
    if (from.count() != to.count()) {
      fail({{0}}, "cannot turn {} into {}: {} elements against {}", shape_text(0),
           to_string(to.shape()), from.count(), to.count());
    }
    return to;
  }

  Type transpose() const {
    expect(1, node_.attribute_count);
    const Type from = type(0);
    const auto axes = attributes(node_);
    bool permutes = std::ssize(axes) == from.rank;
    for (int axis = 0; axis < from.rank; ++axis) permutes &= std::ranges::count(axes, axis) == 1;
    if (!permutes) {
      fail({{0}}, "needs each axis of {} once, not {}", shape_text(0),
           to_string(Shape(axes.begin(), axes.end())));
    }
    Type to = from;
    for (int axis = 0; axis < from.rank; ++axis) to.dims[axis] = from.dims[axes[axis]];
    return to;
  }

  // The node's own shape, which must have the operand's rank.
  Type resized() const {
    const Type to = asked(type(0).dtype);
    if (to.rank != type(0).rank) {
      fail({{0}}, "cannot turn {} into {}: their ranks differ", shape_text(0),
           to_string(to.shape()));
    }
    return to;
  }

  void expect_repeats(const Type& small, const Type& large) const {
    for (int axis = 0; axis < small.rank; ++axis) {
      if (small.dims[axis] == 1 || small.dims[axis] == large.dims[axis]) continue;
      fail({{0, axis}}, "cannot turn {} into {}: axis {} is {} against {}", shape_text(0),
           to_string(Type(node_.type).shape()), axis, type(0).dims[axis], node_.type.dims[axis]);
    }
  }

  Type broadcast() const {
    const Type from = alike(1, anything), to = resized();
    expect_repeats(from, to);
    return to;
  }

  Type reduce(Kind kind) const {
    const Type from = alike(1, kind), to = resized();
    expect_repeats(to, from);
    return to;
  }

  Type window() const {
    expect(1, node_.type.rank);
    const Type from = type(0), to = resized();
    const Type& inner = node_.op == SX_SLICE ? to : from;
    const Type& outer = node_.op == SX_SLICE ? from : to;
    for (int axis = 0; axis < to.rank; ++axis) {
      const int64_t start = node_.attributes[axis];
      if (start >= 0 && start <= outer.dims[axis] - inner.dims[axis]) continue;
      fail({{0, axis}}, "of {} elements from {} does not fit on axis {}, whose size is {}",
           inner.dims[axis], start, axis, outer.dims[axis]);
    }
    return to;
  }

  Type along_axis(Kind kind) const {
    expect(1, 1);
    expect_kind(0, kind);
    const int64_t axis = node_.attributes[0];
    if (axis < 0 || axis >= type(0).rank)
      fail({{0}}, "finds no axis {} in {}", axis, shape_text(0));
    return type(0);
  }

  Type matmul() const {
    expect(2, 0);
    for (const size_t i : {0, 1}) {
      expect_kind(i, floats);
      if (type(i).rank < 2) fail({{i}}, "needs at least two axes, not {}", shape_text(i));
    }
    expect_same_dtype(0, 1);
    expect_same_rank(0, 1);
    const Type a = type(0), b = type(1);
    const int rows = a.rank - 2, columns = a.rank - 1;
    expect_same_sizes(0, 1, rows);
    if (a.dims[columns] != b.dims[rows]) {
      fail({{0, columns}, {1, rows}}, "cannot multiply {} by {}: {} columns against {} rows",
           shape_text(0), shape_text(1), a.dims[columns], b.dims[rows]);
    }
    Shape shape = a.shape();
    shape.back() = b.dims[columns];
    return checked_type(a.dtype, shape, node_.origin);
  }

  Type gathered() const {
    const Type table = type(0);
    if (table.rank == 0) fail({{0}}, "needs a table with at least one axis");
    if (!is_integer(type(1).dtype)) {
      fail({{1}}, "needs integer ids, not {}", name_of(type(1).dtype));
    }
    Shape shape = type(1).shape();
    shape.insert(shape.end(), table.dims + 1, table.dims + table.rank);
    return checked_type(table.dtype, shape, node_.origin);
  }

  Type scatter_add() const {
    expect(3, 0);
    expect_kind(0, numeric);
    expect_operand(2, gathered());
    return type(0);
  }

  Type check() const {
    expect(2, 0);
    expect_kind(1, booleans);
    expect_same_shape(0, 1);
    return type(0);
  }

  Type composite() const {
    if (node_.subgraph_count == 0) fail({}, "has no definition");
    const sx_graph& definition = *node_.subgraphs[0];
    expect(definition.input_count, node_.attribute_count);
    for (Id i = 0; i < definition.input_count; ++i) expect_operand(i, type_at(definition, i));
    if (definition.output_count == 0) fail({}, "has no results");
    if (node_.subgraph_count > 1) expect_gradient_rule(definition, *node_.subgraphs[1]);
    return {};
  }

  void expect_gradient_rule(const sx_graph& definition, const sx_graph& rule) const {
    std::vector<Type> given;
    for (size_t i = 0; i < operands_.size(); ++i) given.push_back(type(i));
    for (const Id output : outputs(definition)) given.push_back(type_at(definition, output));
    given.push_back(output_type(definition, 0));
    bool fits = rule.input_count == given.size();
    for (Id i = 0; fits && i < rule.input_count; ++i) fits = type_at(rule, i) == given[i];
    if (!fits)
      fail({}, "needs a gradient rule that takes its operands, its results and a gradient");
    if (rule.output_count != operands_.size()) {
      fail({}, "has {} operands but {} gradients", operands_.size(), rule.output_count);
    }
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!is_float(type(i).dtype) || output_type(rule, i) == type(i)) continue;
      fail({{i}}, "gives a gradient of {} for operand {}, which is {}",
           to_string(output_type(rule, i)), i + 1, to_string(type(i)));
    }
  }

  Type loop() const {
    if (node_.subgraph_count != 1) fail({}, "needs one body");
    const sx_graph& body = *node_.subgraphs[0];
    if (body.input_count == 0 || type_at(body, 0) != Type(SX_I64, {})) {
      fail({}, "needs a body whose first input is the turn, as i64[]");
    }
    expect(body.input_count - 1, 2);
    for (Id i = 1; i < body.input_count; ++i) expect_operand(i - 1, type_at(body, i));
    const int64_t turns = turn_count(node_), carried = carried_count(node_);
    if (turns < 1) fail({}, "needs at least one turn, not {}", turns);
    if (carried < 0 || carried > std::ssize(operands_) || carried > body.output_count) {
      fail({}, "carries {} values, but its body gives {}", carried, body.output_count);
    }
    for (size_t i = 0; i < size_t(carried); ++i) {
      if (output_type(body, i) == type(i)) continue;
      fail({{i}}, "carries {} into a turn, but {} out of it", to_string(type(i)),
           to_string(output_type(body, i)));
    }
    return {};
  }

  Type result() const {
    expect(1, 1);
    const sx_node& source = *operands_[0];
    const int64_t number = node_.attributes[0];
    if (source.subgraph_count == 0 || number < 0 || number >= source.subgraphs[0]->output_count) {
      fail({{0}}, "{} of its operand does not exist", number);
    }
    const Type each = output_type(*source.subgraphs[0], number);
    if (source.op != SX_LOOP || number < carried_count(source)) return each;
    return checked_type(each.dtype, prefixed(turn_count(source), each.shape()), node_.origin);
  }
};

}  // namespace

Type checked_type(sx_dtype dtype, std::span<const int64_t> shape, const sx_origin* origin) {
  const auto refuse = [&](const std::string& reason) {
    const std::string text = to_string(Shape(shape.begin(), shape.end()));
    return ShapeError("a tensor cannot have the shape " + text + ": " + reason, origin, {});
  };
  if (shape.size() > SX_MAX_RANK) throw refuse(fmt::format("it has over {} axes", SX_MAX_RANK));
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 1) throw refuse("every size must be at least 1");
    if (size > most_elements / count) throw refuse("it has too many elements");
    count *= size;
  }
  sx_type type{dtype, int32_t(shape.size()), {}};
  std::ranges::copy(shape, type.dims);
  return type;
}

Type infer_type(const sx_node& node, std::span<const sx_node* const> operands) {
  return Rules(node, operands).infer();
}

}  // namespace sx::ir
