// Sources that join or cut others.
#pragma once

#include "core/data/landmarks.hpp"
#include "core/data/source.hpp"

namespace sx::data {

// One part after another. Reordering it permutes the parts, and reorders each.
SourcePointer chain(std::vector<SourcePointer> parts);

// The records between two fractions of the whole, each rounded down. It never reorders, so that
// portions which do not overlap share no record.
SourcePointer portion(SourcePointer whole, double from, double to);

// The first `count` records, or all if there are fewer. It never reorders either.
SourcePointer take(SourcePointer whole, int64_t count, size_t field_count, Landmarks& landmarks);

}  // namespace sx::data
