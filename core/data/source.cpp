#include "core/data/source.hpp"

#include <fmt/core.h>

namespace sx::data {

std::string to_string(const Place& place) {
  return fmt::format("{}, {}{} {}", *place.file, place.starts_window ? "the window from " : "",
                     place.unit, place.number);
}

void Batch::clear() {
  for (auto& column : columns) column.clear();
  places.clear();
}

int64_t Batch::append(Source& source, int64_t first, int64_t count) {
  int64_t done = 0;
  while (done < count) {
    Run run = source.read(first + done, count - done, columns);
    if (run.count == 0) break;
    done += run.count;
    for (; run.count > 0; --run.count, ++run.place.number) places.push_back(run.place);
  }
  return done;
}

}  // namespace sx::data
