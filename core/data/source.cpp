#include "core/data/source.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/data/spec.hpp"

namespace sx::data {

std::string to_string(const Place& place) {
  return fmt::format("{}, {}{} {}", *place.file, place.starts_window ? "the window from " : "",
                     place.unit, place.number);
}

std::vector<int64_t> widths_of(const std::vector<FieldSpec>& fields) {
  std::vector<int64_t> widths;
  for (const FieldSpec& field : fields) widths.push_back(field.type.bytes());
  return widths;
}

int64_t records_within(int64_t bytes, const std::vector<int64_t>& widths) {
  const int64_t each = std::accumulate(widths.begin(), widths.end(), int64_t{sizeof(Place)});
  return std::max<int64_t>(1, bytes / each);
}

void append_rows(Columns& to, const Columns& from, const std::vector<int64_t>& widths,
                 int64_t first, int64_t count) {
  for (size_t i = 0; i < to.size(); ++i) {
    const auto start = from[i].begin() + first * widths[i];
    to[i].insert(to[i].end(), start, start + count * widths[i]);
  }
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
