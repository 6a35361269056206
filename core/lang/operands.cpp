#include "core/lang/operands.hpp"

#include <fmt/core.h>

#include "core/lang/expect.hpp"
#include "core/lang/sizes.hpp"

namespace sx::lang {
namespace {

sx_dtype wider(sx_dtype a, sx_dtype b) {
  static constexpr std::array order{SX_BOOL, SX_U8, SX_I32, SX_I64, SX_BF16, SX_F32};
  return std::ranges::find(order, a) < std::ranges::find(order, b) ? b : a;
}

bool holds(sx_dtype dtype, const Value& number) {
  if (number.is<bool>() || is_float(dtype)) return true;
  const auto* integer = number.get_if<int64_t>();
  if (integer == nullptr) return false;
  return dtype == SX_I64 || (dtype == SX_I32 && *integer == int32_t(*integer)) ||
         (dtype == SX_U8 && *integer == uint8_t(*integer));
}

sx_dtype own_dtype(const Value& number) {
  for (const sx_dtype dtype : {SX_BOOL, SX_I32, SX_I64}) {
    if (holds(dtype, number)) return dtype;
  }
  return SX_F32;
}

bool is_scalar(const Value& value) { return value.is_number() || value.is<bool>(); }

Shape shape_of_literal(Value literal) {
  Shape shape;
  for (; literal.list() != nullptr && !literal.is_nil(); literal = literal.list()->items[0]) {
    shape.push_back(std::ssize(literal.list()->items));
  }
  return checked(shape);
}

void flatten(Heap& heap, const Value& literal, std::span<const int64_t> shape,
             std::vector<Value>& elements) {
  heap.spend(1);
  if (shape.empty()) {
    if (!is_scalar(literal)) reject(literal, "each element of a tensor", "a number");
    elements.push_back(literal);
    return;
  }
  if (literal.list() == nullptr || std::ssize(literal.list()->items) != shape[0]) {
    reject(literal, "each row of this tensor", fmt::format("a list of {}", shape[0]));
  }
  for (const Value& row : literal.list()->items) flatten(heap, row, shape.subspan(1), elements);
}

Id constant(Interpreter& interpreter, const Value& literal, std::optional<sx_dtype> wanted) {
  if (!is_scalar(literal) && (literal.list() == nullptr || literal.is_nil())) {
    reject(literal, "this operand", "a tensor or a number");
  }
  const Shape shape = shape_of_literal(literal);
  std::vector<Value> elements;
  flatten(interpreter.heap, literal, shape, elements);
  const auto fits = [&](const Value& element) { return holds(*wanted, element); };
  const bool is_direct = wanted && std::ranges::all_of(elements, fits);
  const Type type(is_direct ? *wanted : common_dtype(elements), shape);

  std::vector<double> floats;
  std::vector<int64_t> integers;
  for (Value element : elements) {
    if (const auto* truth = element.get_if<bool>()) element = int64_t{*truth};
    if (is_float(type.dtype)) {
      floats.push_back(as_number(element, ""));
    } else {
      integers.push_back(as_integer(element, ""));
    }
  }
  ir::Builder& builder = interpreter.builder();
  return is_float(type.dtype) ? builder.constant(type, floats) : builder.integers(type, integers);
}

[[noreturn]] void reject_sizes(const Trace& trace, Tensor a, Tensor b, int from_end) {
  const int axis_a = a.type().rank - from_end;
  const int axis_b = b.type().rank - from_end;
  Diagnostic error(fmt::format("shapes do not broadcast on axis {}: {} against {}",
                               axis_a == axis_b ? axis_a : -from_end, a.type().dims[axis_a],
                               b.type().dims[axis_b]));
  error.rows = {{"left", show(a)}, {"right", show(b)}};
  note_size(error, trace, a.id, axis_a);
  note_size(error, trace, b.id, axis_b);
  throw error;
}

}  // namespace

Tensor to_tensor(Interpreter& interpreter, const Value& value) {
  if (const auto* tensor = value.get_if<Tensor>()) return *tensor;
  return interpreter.tensor(constant(interpreter, value, std::nullopt));
}

Tensor to_tensor(Interpreter& interpreter, const Value& value, sx_dtype dtype) {
  const auto* given = value.get_if<Tensor>();
  const Tensor tensor =
      given != nullptr ? *given : interpreter.tensor(constant(interpreter, value, dtype));
  if (tensor.type().dtype == dtype) return tensor;
  return interpreter.tensor(interpreter.builder().cast(tensor.id, dtype));
}

sx_dtype common_dtype(Values values) {
  sx_dtype dtype = SX_BOOL;
  for (const Value& value : values) {
    if (const auto* tensor = value.get_if<Tensor>()) dtype = wider(dtype, tensor->type().dtype);
  }
  for (const Value& value : values) {
    if (value.is<Tensor>()) continue;
    if (!is_scalar(value)) reject(value, "this operand", "a tensor or a number");
    if (!holds(dtype, value)) dtype = wider(dtype, own_dtype(value));
  }
  return dtype;
}

Shape common_shape(const Trace& trace, std::span<const Tensor> tensors, int kept_axes) {
  int rank = 0;
  for (const Tensor& tensor : tensors) rank = std::max(rank, tensor.type().rank);
  Shape shape(rank - kept_axes, 1);
  for (int from_end = kept_axes + 1; from_end <= rank; ++from_end) {
    int64_t& size = shape[rank - from_end];
    const Tensor* decider = nullptr;
    for (const Tensor& tensor : tensors) {
      const Type type = tensor.type();
      const int64_t own = from_end > type.rank ? 1 : type.dims[type.rank - from_end];
      if (own == 1 || own == size) continue;
      if (decider != nullptr) reject_sizes(trace, *decider, tensor, from_end);
      decider = &tensor;
      size = own;
    }
  }
  return checked(shape);
}

Tensor broadcast_pointwise(Interpreter& interpreter, sx_op op, std::span<const Tensor> tensors) {
  const Shape shape = common_shape(interpreter.trace, tensors);
  ir::Builder& builder = interpreter.builder();
  ir::Ids ids;
  for (const Tensor& tensor : tensors) ids.push_back(builder.broadcast(tensor.id, shape));
  return interpreter.tensor(builder.pointwise(op, ids));
}

}  // namespace sx::lang
