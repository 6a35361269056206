// Reads what `defforeign` says of a C function, and records a call of it.
#pragma once

#include <optional>
#include <sexpgpu/function.hpp>

namespace sx::foreign {

enum class Kind { in, out, in_out, c_int, c_long, c_float, c_double };

struct Argument {
  Kind kind;
  std::optional<Type> operand, result;  // a scalar with no operand is one of the numbers below
  int64_t integer = 0;
  double real = 0;

  bool operator==(const Argument&) const = default;
};

struct Declaration {
  std::string title;  // "f in /path/mine.so"
  void* function;
  bool returns_status;
  std::vector<Argument> arguments;

  bool operator==(const Declaration&) const = default;
};

// Its node's settings are the declaration's number, then a digest that tells one run from another.
Value record_call(Evaluator call, Value library, Value symbol, Value arguments, Value returns);

// Null if there is none.
const Declaration* declaration_numbered(double number);

}  // namespace sx::foreign
