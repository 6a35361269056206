// Elementary functions of f32, inline and on whole vectors. Each is within a few units in the last
// place; the decimal coefficients are minimax fits of the relative error.
#pragma once

#include "backends/cpu/codegen/value.hpp"

namespace sx::cpu {

Value exp(const Value& x);  // 0 where the result would be below 2e-38
Value log(const Value& x);
Value sin(const Value& x);
Value cos(const Value& x);
Value real_modulo(const Value& x, const Value& y);  // exact, with the sign of y
Value tanh(const Value& x);
Value erf(const Value& x);

}  // namespace sx::cpu
