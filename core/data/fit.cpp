#include "core/data/fit.hpp"

#include <fmt/core.h>

#include <sexpgpu/element.hpp>

namespace sx::data {

std::string shape_problem(const FieldSpec& field, std::span<const int64_t> shape) {
  const std::span<const int64_t> wanted(field.type.dims, size_t(field.type.rank));
  if (std::ranges::equal(shape, wanted)) return "";
  std::string_view advice;
  const bool is_empty_list = shape.size() == 1 && shape[0] == 0;  // of rows of any shape
  if (!shape.empty() && !wanted.empty() &&
      (is_empty_list || std::ranges::equal(shape.subspan(1), wanted.subspan(1)))) {
    const bool is_short = shape[0] < wanted[0];
    if (is_short ? field.pad.has_value() : field.truncate) return "";
    advice = is_short ? "; to fill it, add `:pad 0`" : "; to cut it, add `:truncate true`";
  }
  return fmt::format("the shape is {}, but the field's :shape is {}{}",
                     sx::to_string(Shape(shape.begin(), shape.end())),
                     sx::to_string(field.type.shape()), advice);
}

std::optional<Misfit> append(const FieldSpec& field, bool as_tokens, sx_storage storage,
                             const void* elements, int64_t count, int64_t width,
                             std::vector<std::byte>& column) {
  const sx_dtype dtype = field.type.dtype;
  const int64_t wanted = as_tokens ? width : field.type.count();
  const size_t start = column.size();
  column.resize(start + size_t(count * wanted * size_of(dtype)));
  const int64_t together = wanted == width ? count : 1;
  for (int64_t record = 0; record < count; record += together) {
    const char* from = static_cast<const char*>(elements) + record * width * size_of(storage);
    std::byte* to = column.data() + start + record * wanted * size_of(dtype);
    if (auto misfit = convert(storage, from, together * std::min(width, wanted), dtype, to)) {
      misfit->position = record + misfit->position / width;
      return misfit;
    }
    for (int64_t i = width; i < wanted; ++i) {
      store_element(dtype, is_float(dtype) ? from_real(*field.pad) : Element(*field.pad), to, i);
    }
  }
  return std::nullopt;
}

std::string to_string(const Misfit& misfit, const FieldSpec& field) {
  return fmt::format("{} does not fit :{}", misfit.value, name_of(field.type.dtype));
}

}  // namespace sx::data
