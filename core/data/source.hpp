// Numbered records. Files give them, and other sources cut, join and reorder those.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace sx::data {

struct FieldSpec;

// Where a record came from. It lasts as long as its source.
struct Place {
  const std::string* file = nullptr;
  const char* unit = "";
  int64_t number = 0;  // from 1
  bool starts_window = false;
};

// "train.jsonl, line 3"
std::string to_string(const Place& place);

// For each field, the elements of record after record, in the field's dtype.
using Columns = std::vector<std::vector<std::byte>>;

// The bytes of each field in a record.
std::vector<int64_t> widths_of(const std::vector<FieldSpec>& fields);

// How many records and their places fit in `bytes`, but at least one.
int64_t records_within(int64_t bytes, const std::vector<int64_t>& widths);

void append_rows(Columns& to, const Columns& from, const std::vector<int64_t>& widths,
                 int64_t first, int64_t count);

// Records that are neighbours in one file.
struct Run {
  int64_t count = 0;
  Place place;  // of the first
};

// For a source that ends before the size that it once had, as a checkpoint may have recorded it.
inline constexpr const char* lost_records = "the loader's files have lost records";

class Source {
 public:
  virtual ~Source() = default;

  // If not, it is a stream: going back means starting again, and `size` reads to the end.
  virtual bool can_seek() const = 0;
  virtual int64_t size() = 0;

  // Appends between 1 and `most` records from number `first` on (from 0), or none past the end.
  virtual Run read(int64_t first, int64_t most, Columns& columns) = 0;

  // Takes the order that `key` picks, as far as this kind of source has orders, and says whether
  // it has.
  virtual bool reorder(int64_t /*key*/) { return false; }
};

using SourcePointer = std::unique_ptr<Source>;

// Records with the place of each.
struct Batch {
  explicit Batch(size_t field_count) : columns(field_count) {}

  int64_t size() const { return std::ssize(places); }
  void clear();

  // Appends `count` records of `source` from number `first` on, or fewer at its end, and says how
  // many.
  int64_t append(Source& source, int64_t first, int64_t count);

  Columns columns;
  std::vector<Place> places;
};

}  // namespace sx::data
