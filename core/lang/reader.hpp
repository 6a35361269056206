// Turns text into forms that know where they were written.
#pragma once

#include "core/lang/heap.hpp"

namespace sx::lang {

// `source` must be one that keep() returned.
std::vector<Value> read(const Source& source, Heap& heap);

}  // namespace sx::lang
