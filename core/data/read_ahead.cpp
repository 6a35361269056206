#include "core/data/read_ahead.hpp"

#include <utility>

namespace sx::data {
namespace {

// A thread starts for each chunk, so small batches are read many at a time.
constexpr int64_t chunk_bytes = 1 << 20;

}  // namespace

ReadAhead::ReadAhead(Source& source, const std::vector<FieldSpec>& fields)
    : source_(source),
      widths_(widths_of(fields)),
      chunk_records_(records_within(chunk_bytes, widths_)),
      batch_(fields.size()),
      chunk_{Batch(fields.size())} {}

const Batch& ReadAhead::next(int64_t count) {
  batch_.clear();
  while (batch_.size() < count) {
    if (used_ == chunk_.records.size()) {
      if (chunk_.failure) std::rethrow_exception(chunk_.failure);
      if (chunk_.is_last) break;
      advance(count);
    }
    const int64_t taken = std::min(count - batch_.size(), chunk_.records.size() - used_);
    append_rows(batch_.columns, chunk_.records.columns, widths_, used_, taken);
    const auto places = chunk_.records.places.begin() + used_;
    batch_.places.insert(batch_.places.end(), places, places + taken);
    used_ += taken;
    position_ += taken;
  }
  return batch_;
}

void ReadAhead::seek(int64_t record) {
  if (next_.valid()) chunk_ = next_.get();
  // A source that has failed is in no state to be read again.
  if (chunk_.failure) std::rethrow_exception(chunk_.failure);
  chunk_.records.clear();
  chunk_.is_last = false;
  used_ = 0;
  position_ = record;
}

void ReadAhead::wait() const {
  if (next_.valid()) next_.wait();
}

void ReadAhead::start_reading(int64_t first, int64_t count, Chunk storage) {
  next_ =
      std::async(std::launch::async, [this, first, count, chunk = std::move(storage)]() mutable {
        chunk.records.clear();
        try {
          chunk.is_last = chunk.records.append(source_, first, count) < count;
        } catch (...) {
          chunk.failure = std::current_exception();
          chunk.is_last = true;
        }
        return std::move(chunk);
      });
}

// Chunks start at one batch and double, so that the first step waits for little and a short run
// reads little that it does not use.
void ReadAhead::advance(int64_t batch_size) {
  if (!next_.valid()) start_reading(position_, batch_size, {Batch(widths_.size())});
  Chunk spent = std::exchange(chunk_, next_.get());
  used_ = 0;
  if (chunk_.is_last) return;
  const int64_t held = chunk_.records.size();
  start_reading(position_ + held, std::max(batch_size, std::min(2 * held, chunk_records_)),
                std::move(spent));
}

}  // namespace sx::data
