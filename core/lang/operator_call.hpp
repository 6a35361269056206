// What a `defop` does when it is called: it records a composite.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::lang {

// `arguments` are the operator's name, a list of its own arguments, its body, and its gradient rule
// or nil.
Value call_operator(Interpreter& interpreter, Values arguments);

}  // namespace sx::lang
