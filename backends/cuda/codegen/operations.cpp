#include "backends/cuda/codegen/operations.hpp"

#include <fmt/core.h>

#include <sexpgpu/element.hpp>
#include <sexpgpu/graph.hpp>

namespace sx::cuda {
namespace {

std::string cast(sx_dtype from, sx_dtype to, const std::string& x) {
  if (to == SX_BOOL) return x + " != 0";
  if (!is_float(from) || is_float(to)) return fmt::format("({}){}", register_type(to), x);
  const auto limit = [&](double value) {
    return constant(to, cast_element(from_real(value), SX_F32, to));
  };
  return fmt::format("saturate<{}>({}, {}, {})", register_type(to), x, limit(-HUGE_VAL),
                     limit(HUGE_VAL));
}

// Integers are computed unsigned, so that they wrap. The compiler narrows the arithmetic again.
const char* pattern(sx_op op, bool is_real) {
  switch (op) {
    case SX_NEG: return is_real ? "-{0}" : "-(u64){0}";
    case SX_ABS: return is_real ? "fabsf({0})" : "(i64){0} < 0 ? -(u64){0} : {0}";
    case SX_EXP: return "expf({0})";
    case SX_LOG: return "logf({0})";
    case SX_SQRT: return "sqrtf({0})";
    case SX_TANH: return "tanhf({0})";
    case SX_ERF: return "erff({0})";
    case SX_SIN: return "sinf({0})";
    case SX_COS: return "cosf({0})";
    case SX_FLOOR: return "floorf({0})";
    case SX_NOT: return "!{0}";
    case SX_ADD: return is_real ? "{0} + {1}" : "(u64){0} + {1}";
    case SX_SUB: return is_real ? "{0} - {1}" : "(u64){0} - {1}";
    case SX_MUL: return is_real ? "{0} * {1}" : "(u64){0} * {1}";
    case SX_DIV: return is_real ? "{0} / {1}" : "floor_divide({0}, {1})";
    case SX_MOD: return is_real ? "modulo({0}, {1})" : "{0} - (u64){1} * floor_divide({0}, {1})";
    case SX_POW: return "powf({0}, {1})";
    case SX_MAXIMUM: return "maximum({0}, {1})";
    case SX_MINIMUM: return "minimum({0}, {1})";
    case SX_EQUAL: return "{0} == {1}";
    case SX_LESS: return "{0} < {1}";
    case SX_LESS_EQUAL: return "{0} <= {1}";
    case SX_AND: return "{0} && {1}";
    case SX_OR: return "{0} || {1}";
    case SX_RANDOM: return "random_bits({0}, {1})";
    default: throw std::logic_error("not a pointwise primitive: " + std::string(name_of(op)));
  }
}

std::string real_constant(float value) {
  if (!std::isfinite(value))
    return fmt::format("__uint_as_float({:#x}u)", std::bit_cast<uint32_t>(value));
  std::string text = fmt::format("{}", value);
  text += text.find_first_of(".e") == std::string::npos ? ".0f" : "f";
  return std::signbit(value) ? "(" + text + ")" : text;
}

}  // namespace

std::string_view register_type(sx_dtype dtype) {
  return std::array{"float", "float", "int", "i64", "u8", "bool"}.at(dtype);
}

std::string_view memory_type(sx_dtype dtype) {
  return std::array{"float", "bf16", "int", "i64", "u8", "u8"}.at(dtype);
}

std::string from_memory(const std::string& stored, sx_dtype dtype) {
  return dtype == SX_BF16 ? "widen(" + stored + ")" : stored;
}

std::string to_memory(const std::string& value, sx_dtype dtype) {
  return dtype == SX_BF16 ? "narrow(" + value + ")" : value;
}

std::string constant(sx_dtype dtype, int64_t bits) {
  if (is_float(dtype)) return real_constant(float(to_real(narrow(bits, dtype))));
  if (dtype == SX_BOOL) return bits != 0 ? "true" : "false";
  if (bits == INT64_MIN) return "(i64)(1ull << 63)";
  if (dtype == SX_I32 && bits >= 0) return std::to_string(bits);
  return fmt::format("({}){}", register_type(dtype), bits);
}

std::string apply(sx_op op, sx_dtype from, sx_dtype to, const std::vector<std::string>& operands) {
  if (op == SX_SELECT) return fmt::format("{} ? {} : {}", operands[0], operands[1], operands[2]);
  const std::string result = op == SX_CAST ? cast(from, to, operands[0])
                                           : fmt::format(fmt::runtime(pattern(op, is_float(from))),
                                                         operands.front(), operands.back());
  return to == SX_BF16 ? "round_to_bf16(" + result + ")" : result;
}

std::string_view fold_name(sx_op op) { return op == SX_SUM ? "Sum" : "Max"; }

std::string fold_start(sx_op op, sx_dtype dtype) {
  return constant(dtype, cast_element(from_real(op == SX_SUM ? 0 : -HUGE_VAL), SX_F32, dtype));
}

}  // namespace sx::cuda
