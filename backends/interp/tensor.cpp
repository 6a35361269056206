#include "backends/interp/tensor.hpp"

namespace sx::interp {
namespace {

Element load_element(sx_dtype dtype, const void* buffer, size_t i) {
  switch (dtype) {
    case SX_F32: return from_real(static_cast<const float*>(buffer)[i]);
    case SX_BF16: return from_real(from_bf16(static_cast<const uint16_t*>(buffer)[i]));
    case SX_I32: return static_cast<const int32_t*>(buffer)[i];
    case SX_I64: return static_cast<const int64_t*>(buffer)[i];
    default: return static_cast<const uint8_t*>(buffer)[i];
  }
}

void store_element(sx_dtype dtype, Element element, void* buffer, size_t i) {
  switch (dtype) {
    case SX_F32: static_cast<float*>(buffer)[i] = float(to_real(element)); break;
    case SX_BF16: static_cast<uint16_t*>(buffer)[i] = to_bf16(float(to_real(element))); break;
    case SX_I32: static_cast<int32_t*>(buffer)[i] = int32_t(element); break;
    case SX_I64: static_cast<int64_t*>(buffer)[i] = element; break;
    default: static_cast<uint8_t*>(buffer)[i] = uint8_t(element);
  }
}

}  // namespace

Tensor load(const Type& type, const void* buffer) {
  Elements elements(type.count());
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = load_element(type.dtype, buffer, i);
  return make_tensor(std::move(elements));
}

void store(const Type& type, const Elements& elements, void* buffer) {
  for (size_t i = 0; i < elements.size(); ++i) store_element(type.dtype, elements[i], buffer, i);
}

}  // namespace sx::interp
