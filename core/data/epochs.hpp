// The orders in which a loader gives its records. In these, a record's number is all of its
// position: the epoch and the turn of each blended source follow from it.
#pragma once

#include "core/data/landmarks.hpp"
#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// `source` again and again if the loader is infinite, and reordered each time if it shuffles. Its
// size is that of one epoch.
SourcePointer epochs(SourcePointer source, const LoaderSpec& loader, int64_t seed,
                     Landmarks& landmarks);

// Of any number of records from the start, `share` are from `first`, to the nearest record. It ends
// when either source does.
SourcePointer blend(SourcePointer first, SourcePointer second, double share);

}  // namespace sx::data
