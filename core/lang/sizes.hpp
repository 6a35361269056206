// Finds the form that gave a tensor one of its sizes.
#pragma once

#include "core/lang/diagnostic.hpp"
#include "core/lang/trace.hpp"

namespace sx::lang {

// Adds a note such as "15 comes from this slice".
void note_size(Diagnostic& error, const Trace& trace, Id tensor, int axis);

}  // namespace sx::lang
