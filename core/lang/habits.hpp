// What to write for a name that comes from Python, NumPy, PyTorch or another Lisp.
#pragma once

#include <string>

namespace sx::lang {

// "; " and the advice, or "" if there is none.
std::string advice_on_habit(std::string_view name);

}  // namespace sx::lang
