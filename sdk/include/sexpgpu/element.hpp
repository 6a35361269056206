// Single elements, with floats in double precision, and what the pointwise primitives do to them.
#pragma once

#include <limits>
#include <sexpgpu/numeric.hpp>
#include <sexpgpu/type.hpp>

namespace sx {

// A value of any dtype, as SX_CONSTANT holds it: an integer as it is, a float as a double's bits.
using Element = int64_t;

constexpr Element from_real(double value) { return std::bit_cast<Element>(value); }
constexpr double to_real(Element element) { return std::bit_cast<double>(element); }
constexpr double to_number(Element element, sx_dtype dtype) {
  return is_float(dtype) ? to_real(element) : double(element);
}

// From and to a buffer, in the layout that abi.h gives it.
inline Element load_element(sx_dtype dtype, const void* buffer, size_t i) {
  switch (dtype) {
    case SX_F32: return from_real(static_cast<const float*>(buffer)[i]);
    case SX_BF16: return from_real(from_bf16(static_cast<const uint16_t*>(buffer)[i]));
    case SX_I32: return static_cast<const int32_t*>(buffer)[i];
    case SX_I64: return static_cast<const int64_t*>(buffer)[i];
    default: return static_cast<const uint8_t*>(buffer)[i];
  }
}

inline void store_element(sx_dtype dtype, Element element, void* buffer, size_t i) {
  switch (dtype) {
    case SX_F32: static_cast<float*>(buffer)[i] = float(to_real(element)); break;
    case SX_BF16: static_cast<uint16_t*>(buffer)[i] = to_bf16(float(to_real(element))); break;
    case SX_I32: static_cast<int32_t*>(buffer)[i] = int32_t(element); break;
    case SX_I64: static_cast<int64_t*>(buffer)[i] = element; break;
    default: static_cast<uint8_t*>(buffer)[i] = uint8_t(element);
  }
}

inline std::vector<Element> load_elements(const Type& type, const void* buffer) {
  std::vector<Element> elements(type.count());
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = load_element(type.dtype, buffer, i);
  return elements;
}

inline void store_elements(sx_dtype dtype, std::span<const Element> elements, void* buffer) {
  for (size_t i = 0; i < elements.size(); ++i) store_element(dtype, elements[i], buffer, i);
}

// Wraps an integer and rounds a bf16. An f32 keeps its extra precision.
inline Element narrow(Element element, sx_dtype dtype) {
  switch (dtype) {
    case SX_BF16: return from_real(from_bf16(to_bf16(float(to_real(element)))));
    case SX_I32: return int32_t(element);
    case SX_U8: return uint8_t(element);
    case SX_BOOL: return Element(element != 0);
    default: return element;
  }
}

template <class Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  if (value <= double(Limits::min())) return Limits::min();
  return value >= double(Limits::max()) ? Limits::max() : Integer(value);
}

inline Element cast_element(Element element, sx_dtype from, sx_dtype to) {
  if (!is_float(from)) return narrow(is_float(to) ? from_real(double(element)) : element, to);
  switch (to) {
    case SX_I32: return saturate<int32_t>(to_real(element));
    case SX_I64: return saturate<int64_t>(to_real(element));
    case SX_U8: return saturate<uint8_t>(to_real(element));
    case SX_BOOL: return Element(to_real(element) != 0);
    default: return narrow(element, to);
  }
}

inline double real_modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

inline Element real_arithmetic(sx_op op, double x, double y) {
  switch (op) {
    case SX_NEG: return from_real(-x);
    case SX_ABS: return from_real(std::abs(x));
    case SX_EXP: return from_real(std::exp(x));
    case SX_LOG: return from_real(std::log(x));
    case SX_SQRT: return from_real(std::sqrt(x));
    case SX_TANH: return from_real(std::tanh(x));
    case SX_ERF: return from_real(std::erf(x));
    case SX_SIN: return from_real(std::sin(x));
    case SX_COS: return from_real(std::cos(x));
    case SX_FLOOR: return from_real(std::floor(x));
    case SX_ADD: return from_real(x + y);
    case SX_SUB: return from_real(x - y);
    case SX_MUL: return from_real(x * y);
    case SX_DIV: return from_real(x / y);
    case SX_MOD: return from_real(real_modulo(x, y));
    case SX_POW: return from_real(std::pow(x, y));
    case SX_MAXIMUM: return from_real(x > y || std::isnan(x) ? x : y);
    case SX_MINIMUM: return from_real(x < y || std::isnan(x) ? x : y);
    case SX_EQUAL: return Element(x == y);
    case SX_LESS: return Element(x < y);
    case SX_LESS_EQUAL: return Element(x <= y);
    default: throw std::invalid_argument("not an operation on floats");
  }
}

inline int64_t floor_divide(int64_t x, int64_t y) {
  if (y == 0) return 0;
  if (y == -1) return int64_t(-uint64_t(x));  // the least integer would trap
  return x / y - int64_t(x % y != 0 && (x < 0) != (y < 0));
}

inline Element integer_arithmetic(sx_op op, int64_t x, int64_t y) {
  switch (op) {
    case SX_NEG: return Element(-uint64_t(x));
    case SX_ABS: return x < 0 ? Element(-uint64_t(x)) : x;
    case SX_NOT: return Element(x == 0);
    case SX_ADD: return Element(uint64_t(x) + uint64_t(y));
    case SX_SUB: return Element(uint64_t(x) - uint64_t(y));
    case SX_MUL: return Element(uint64_t(x) * uint64_t(y));
    case SX_DIV: return floor_divide(x, y);
    case SX_MOD: return Element(uint64_t(x) - uint64_t(y) * uint64_t(floor_divide(x, y)));
    case SX_MAXIMUM: return std::max(x, y);
    case SX_MINIMUM: return std::min(x, y);
    case SX_EQUAL: return Element(x == y);
    case SX_LESS: return Element(x < y);
    case SX_LESS_EQUAL: return Element(x <= y);
    case SX_AND: return x & y;
    case SX_OR: return x | y;
    case SX_RANDOM: return random_bits(x, y);
    default: throw std::invalid_argument("not an operation on integers");
  }
}

// The result is not yet narrowed. `y` is ignored where there is one operand.
inline Element arithmetic(sx_op op, sx_dtype operands, Element x, Element y) {
  return is_float(operands) ? real_arithmetic(op, to_real(x), to_real(y))
                            : integer_arithmetic(op, x, y);
}

// One element of a pointwise node whose first operand has the dtype `from`.
inline Element pointwise_element(const sx_node& node, sx_dtype from,
                                 const std::array<Element, 3>& operands) {
  const auto [x, y, z] = operands;
  switch (node.op) {
    case SX_IDENTITY:
    case SX_STOP_GRADIENT: return x;
    case SX_CAST: return cast_element(x, from, node.type.dtype);
    case SX_SELECT: return x != 0 ? y : z;
    default: return narrow(arithmetic(node.op, from, x, y), node.type.dtype);
  }
}

}  // namespace sx
