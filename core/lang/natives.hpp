// The functions that a plugin writes in C or C++, and the evaluator that they call back.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::lang {

// Defines them in `module`, as written in `library`. They must last as long as the process.
void define_natives(Interpreter& interpreter, Module& module, const Source& library,
                    std::span<const sx_function> functions);

}  // namespace sx::lang
