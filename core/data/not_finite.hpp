// Looks for NaN and infinity in records. A file may hold them on purpose, as missing values, so
// they are sought only to explain a result that is not finite.
#pragma once

#include "core/data/loader.hpp"

namespace sx::data {

// "x.npy, record 7, field :x holds nan" for the first among the next `records`, or "".
std::string find_not_finite(Loader& loader, int64_t records);

}  // namespace sx::data
