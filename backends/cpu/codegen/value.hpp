// Values of the function being written. Their operators write LLVM instructions: a scalar is
// spread to match a vector, and a plain number takes the other operand's type.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <vector>

namespace sx::cpu {

enum class Scalar { i1, i8, i16, i32, i64, bf16, f32, f64, ptr };

std::string type_text(Scalar scalar, int lanes = 0);

class Function;

struct Value {
  Value(Function* owner, Scalar element, int width, std::string text)
      : function(owner), scalar(element), lanes(width), name(std::move(text)) {}
  Value(std::integral auto number = 0) : scalar(Scalar::i64), name(std::to_string(number)) {}
  Value() : Value(0) {}
  Value(double number);

  std::string type() const { return type_text(scalar, lanes); }
  std::string typed() const { return type() + " " + name; }

  Function* function = nullptr;  // null for a plain number
  Scalar scalar;
  int lanes = 0;  // 0 for a scalar
  std::string name;
};

// A pointer plus an integer counts in floats.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);  // of integers, unsigned, as is %
Value operator%(const Value& a, const Value& b);
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
Value operator^(const Value& a, const Value& b);
Value operator<<(const Value& a, const Value& b);
Value operator>>(const Value& a, const Value& b);  // fills with zeros
Value operator-(const Value& x);
Value operator!(const Value& x);

// False where a float is NaN. Bytes and bools compare unsigned, wider integers signed.
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
Value equal(const Value& a, const Value& b);

Value instruction(const std::string& opcode, Value a, Value b);
Value compare(const std::string& predicate, Value a, Value b);  // such as "icmp ult"
Value select(const Value& condition, Value if_true, Value if_false);
Value convert(const std::string& opcode, const Value& x, Scalar to);
Value spread(const Value& x, int lanes);
Value pick_lanes(const Value& a, const Value& b, const std::vector<int>& picks);
Value some_lanes(const Value& x, int first, int count);
Value any_lane(const Value& conditions);

// An LLVM intrinsic whose operands and result have one type.
Value intrinsic(const std::string& name, std::vector<Value> operands);

// These give x where it is NaN.
inline Value at_least(const Value& x, const Value& least) { return select(x < least, least, x); }
inline Value at_most(const Value& x, const Value& most) { return select(most < x, most, x); }

inline Value multiply_add(const Value& a, const Value& b, const Value& c) {
  return intrinsic("fmuladd", {a, b, c});
}

// The suffix that names a type in an intrinsic's name.
std::string mangled(Scalar scalar, int lanes);

}  // namespace sx::cpu
