#include "core/data/convert.hpp"

#include <fmt/core.h>

#include <cstring>
#include <limits>
#include <sexpgpu/numeric.hpp>
#include <utility>

namespace sx::data {
namespace {

struct Flag {
  uint8_t byte;
};
struct F16 {
  uint16_t bits;
};
struct Bf16 {
  uint16_t bits;
};

template <class Number>
Number decode(Number number) {
  return number;
}

bool decode(Flag flag) { return flag.byte != 0; }
float decode(Bf16 number) { return from_bf16(number.bits); }

float decode(F16 number) {
  const uint32_t magnitude = number.bits & 0x7fffU;
  // Moved into a float's fields, the exponent is short by the difference of the two biases.
  const float value = magnitude < 0x7c00 ? std::bit_cast<float>(magnitude << 13) * 0x1p112F
                                         : std::bit_cast<float>(magnitude << 13 | 0x7f800000);
  return (number.bits & 0x8000) != 0 ? -value : value;
}

template <class Integer, class Number>
bool encode(Number number, Integer& to) {
  if constexpr (std::is_floating_point_v<Number>) {
    const double past_largest = std::ldexp(1.0, std::numeric_limits<Integer>::digits);
    const auto least = double(std::numeric_limits<Integer>::min());
    if (number != std::trunc(number) || number < least || number >= past_largest) return false;
    to = Integer(number);
    return true;
  } else {
    to = Integer(number);
    return std::in_range<Integer>(number);
  }
}

template <class Number>
bool encode(Number number, float& to) {
  to = float(number);
  return !std::is_same_v<Number, double> || !std::isinf(to) || std::isinf(double(number));
}

template <class Number>
bool encode(Number number, Bf16& to) {
  to.bits = to_bf16(float(number));
  return !std::isinf(decode(to)) || std::isinf(double(number));
}

template <class Number>
bool encode(Number number, Flag& to) {
  to.byte = number == 1;
  return number == 0 || number == 1;
}

template <class Stored, class Element>
std::optional<Misfit> convert_each(const void* from, int64_t count, void* to) {
  const auto number_at = [from](int64_t i) {
    Stored stored;
    std::memcpy(&stored, static_cast<const char*>(from) + i * sizeof stored, sizeof stored);
    return decode(stored);
  };
  // `true` among ids or measurements is a mistake rather than a way to write 1.
  constexpr bool is_misplaced_flag = std::is_same_v<Stored, Flag> && !std::is_same_v<Element, Flag>;
  const auto fits = [&](int64_t i) {
    return !is_misplaced_flag && encode(+number_at(i), static_cast<Element*>(to)[i]);
  };

  // With no way out of this loop, it runs on vectors.
  int misfits = 0;
  for (int64_t i = 0; i < count; ++i) misfits |= int(!fits(i));
  if (misfits == 0) return std::nullopt;
  int64_t first = 0;
  while (fits(first)) ++first;
  return Misfit{first, fmt::format("{}", number_at(first))};
}

using Converter = std::optional<Misfit> (*)(const void*, int64_t, void*);

// In the order of sx_dtype.
template <class Stored>
constexpr std::array<Converter, dtype_names.size()> converters_from{
    convert_each<Stored, float>,   convert_each<Stored, Bf16>,    convert_each<Stored, int32_t>,
    convert_each<Stored, int64_t>, convert_each<Stored, uint8_t>, convert_each<Stored, Flag>};

// In the order of sx_storage.
constexpr std::array converters{
    converters_from<Flag>,     converters_from<uint8_t>,  converters_from<int8_t>,
    converters_from<uint16_t>, converters_from<int16_t>,  converters_from<uint32_t>,
    converters_from<int32_t>,  converters_from<uint64_t>, converters_from<int64_t>,
    converters_from<F16>,      converters_from<Bf16>,     converters_from<float>,
    converters_from<double>};

}  // namespace

std::optional<Misfit> convert(sx_storage storage, const void* from, int64_t count, sx_dtype dtype,
                              void* to) {
  if (storage == storage_of(dtype) && dtype != SX_BOOL) {
    std::copy_n(static_cast<const char*>(from), count * size_of(dtype), static_cast<char*>(to));
    return std::nullopt;
  }
  return converters.at(storage).at(dtype)(from, count, to);
}

}  // namespace sx::data
