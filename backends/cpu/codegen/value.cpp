#include "backends/cpu/codegen/value.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "backends/cpu/codegen/function.hpp"

namespace sx::cpu {
namespace {

bool is_real(const Value& x) { return x.scalar == Scalar::f32; }
bool is_number(const Value& x) { return x.function == nullptr; }

// Gives all the values one type.
void unify(const std::vector<Value*>& values, Function* function = nullptr, int lanes = 0) {
  Scalar scalar = values[0]->scalar;
  for (const Value* value : values) {
    if (is_number(*value)) continue;
    function = value->function;
    scalar = value->scalar;
    lanes = std::max(lanes, value->lanes);
  }
  for (Value* value : values) {
    if (is_number(*value)) {
      if (scalar == Scalar::f32 && !is_real(*value)) *value = Value(std::stod(value->name));
      *value = {function, scalar, 0, value->name};
    }
    *value = spread(*value, lanes);
  }
}

Value arithmetic(const char* of_reals, const char* of_integers, const Value& a, const Value& b) {
  return instruction(is_real(a) || is_real(b) ? of_reals : of_integers, a, b);
}

Value ordering(const std::string& relation, const Value& a, const Value& b) {
  if (is_real(a) || is_real(b)) return compare("fcmp o" + relation, a, b);
  return compare((std::min(a.scalar, b.scalar) <= Scalar::i8 ? "icmp u" : "icmp s") + relation, a,
                 b);
}

}  // namespace

Value::Value(double number)
    : scalar(Scalar::f32),
      name(fmt::format("0x{:016X}", std::bit_cast<uint64_t>(double(float(number))))) {}

std::string type_text(Scalar scalar, int lanes) {
  const char* name =
      std::array{"i1", "i8", "i16", "i32", "i64", "bfloat", "float", "double", "ptr"}.at(
          size_t(scalar));
  return lanes == 0 ? name : fmt::format("<{} x {}>", lanes, name);
}

std::string mangled(Scalar scalar, int lanes) {
  const char* name =
      std::array{"i1", "i8", "i16", "i32", "i64", "bf16", "f32", "f64", "p0"}.at(size_t(scalar));
  return lanes == 0 ? name : fmt::format("v{}{}", lanes, name);
}

Value instruction(const std::string& opcode, Value a, Value b) {
  unify({&a, &b});
  return a.function->define(a.scalar, a.lanes, fmt::format("{} {}, {}", opcode, a.typed(), b.name));
}

Value compare(const std::string& predicate, Value a, Value b) {
  Value result = instruction(predicate, std::move(a), std::move(b));
  result.scalar = Scalar::i1;
  return result;
}

Value select(const Value& condition, Value if_true, Value if_false) {
  unify({&if_true, &if_false}, condition.function, condition.lanes);
  return condition.function->define(
      if_true.scalar, if_true.lanes,
      fmt::format("select {}, {}, {}", condition.typed(), if_true.typed(), if_false.typed()));
}

Value convert(const std::string& opcode, const Value& x, Scalar to) {
  if (x.scalar == to) return x;
  return x.function->define(to, x.lanes,
                            fmt::format("{} {} to {}", opcode, x.typed(), type_text(to, x.lanes)));
}

Value spread(const Value& x, int lanes) {
  if (x.lanes == lanes) return x;
  if (!x.name.starts_with('%'))
    return {x.function, x.scalar, lanes, fmt::format("splat ({})", x.typed())};
  const Value first = x.function->define(
      x.scalar, lanes,
      fmt::format("insertelement {} poison, {}, i64 0", type_text(x.scalar, lanes), x.typed()));
  return pick_lanes(first, first, std::vector<int>(lanes));
}

Value pick_lanes(const Value& a, const Value& b, const std::vector<int>& picks) {
  return a.function->define(a.scalar, int(picks.size()),
                            fmt::format("shufflevector {}, {}, <{} x i32> <i32 {}>", a.typed(),
                                        b.typed(), picks.size(), fmt::join(picks, ", i32 ")));
}

Value some_lanes(const Value& x, int first, int count) {
  if (count == x.lanes) return x;
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return pick_lanes(x, x, picks);
}

Value any_lane(const Value& conditions) {
  if (conditions.lanes == 0) return conditions;
  return conditions.function->call(Scalar::i1, 0,
                                   "llvm.vector.reduce.or." + mangled(Scalar::i1, conditions.lanes),
                                   {conditions});
}

Value intrinsic(const std::string& name, std::vector<Value> operands) {
  std::vector<Value*> all;
  all.reserve(operands.size());
  for (Value& operand : operands) all.push_back(&operand);
  unify(all);
  const Value& x = operands[0];
  return x.function->call(x.scalar, x.lanes,
                          fmt::format("llvm.{}.{}", name, mangled(x.scalar, x.lanes)), operands);
}

Value operator+(const Value& a, const Value& b) {
  if (b.name == "0" && b.lanes <= a.lanes) return a;
  if (a.scalar == Scalar::ptr) return a.function->address(a, Scalar::f32, b);
  return a.name == "0" ? b : arithmetic("fadd", "add", a, b);
}

Value operator-(const Value& a, const Value& b) {
  return b.name == "0" && is_number(b) ? a : arithmetic("fsub", "sub", a, b);
}

Value operator*(const Value& a, const Value& b) {
  if (is_number(a) && is_number(b)) return std::stoll(a.name) * std::stoll(b.name);
  if (is_number(b) && b.name == "1") return a;
  return arithmetic("fmul", "mul", a, b);
}

Value operator/(const Value& a, const Value& b) { return arithmetic("fdiv", "udiv", a, b); }
Value operator%(const Value& a, const Value& b) { return instruction("urem", a, b); }
Value operator&(const Value& a, const Value& b) { return instruction("and", a, b); }
Value operator|(const Value& a, const Value& b) { return instruction("or", a, b); }
Value operator^(const Value& a, const Value& b) { return instruction("xor", a, b); }
Value operator<<(const Value& a, const Value& b) { return instruction("shl", a, b); }
Value operator>>(const Value& a, const Value& b) { return instruction("lshr", a, b); }
Value operator!(const Value& x) { return x ^ 1; }
Value operator<(const Value& a, const Value& b) { return ordering("lt", a, b); }
Value operator<=(const Value& a, const Value& b) { return ordering("le", a, b); }

Value operator-(const Value& x) {
  return is_real(x) ? x.function->define(x.scalar, x.lanes, "fneg " + x.typed())
                    : instruction("sub", 0, x);
}

Value equal(const Value& a, const Value& b) {
  return compare(is_real(a) ? "fcmp oeq" : "icmp eq", a, b);
}

}  // namespace sx::cpu
