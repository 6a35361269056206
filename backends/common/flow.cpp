#include "backends/common/flow.hpp"

namespace sx::backend {

ValueId Flow::add(Value value) {
  values.push_back(std::move(value));
  return ValueId(values.size()) - 1;
}

ValueId Flow::add(const sx_node& node, ValueIds operands) {
  const auto numbers = attributes(node);
  return add({node.op, node.type, std::move(operands), {numbers.begin(), numbers.end()}, &node});
}

ValueId Flow::copy(ValueId x) {
  return add({SX_IDENTITY, values[x].type, {x}, {}, values[x].node});
}

ValueId Flow::cast(ValueId x, sx_dtype dtype) {
  if (values[x].type.dtype == dtype) return x;
  return add({SX_CAST, {dtype, values[x].type.shape()}, {x}, {}, values[x].node});
}

ValueId Flow::reshape(ValueId x, const Shape& shape) {
  return add({SX_RESHAPE, {values[x].type.dtype, shape}, {x}, {}, values[x].node});
}

ValueId Flow::widen(ValueId x) {
  const sx_dtype dtype = values[x].type.dtype;
  return cast(x, dtype == SX_BF16 ? SX_F32 : dtype == SX_BOOL ? SX_U8 : dtype);
}

ValueId Flow::home(ValueId id) const {
  const Value& value = values[id];
  if (value.op == SX_SCATTER_ADD) return value.operands[0];
  if (value.op != SX_RESULT) return id;
  const Value& parent = values[value.operands[0]];
  const bool is_carried = parent.op == SX_LOOP && value.attributes[0] < parent.attributes[1];
  return is_carried ? parent.operands[value.attributes[0]] : id;
}

}  // namespace sx::backend
