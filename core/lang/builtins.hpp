// The forms and functions that are written in C++. The prelude builds the rest on them.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::lang {

// Names that start with % are for the prelude alone.
struct Builtin {
  std::string_view usage;  // a call, with a parameter list without &key for its arguments
  std::string_view docstring;
  Native native = nullptr;
  SpecialForm special_form = nullptr;
};

std::span<const Builtin> special_forms();
std::span<const Builtin> list_builtins();
std::span<const Builtin> text_builtins();
std::span<const Builtin> arithmetic_builtins();
std::span<const Builtin> tensor_builtins();
std::span<const Builtin> transform_builtins();
std::span<const Builtin> training_builtins();
std::span<const Builtin> plugin_builtins();

}  // namespace sx::lang
