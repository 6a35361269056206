// Reads a source on another thread, while the records before are in use.
#pragma once

#include <future>

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

// A fault in the data is thrown only by the call that needs the record at fault.
class ReadAhead {
 public:
  ReadAhead(Source& source, const std::vector<FieldSpec>& fields);

  // The next `count` records, or fewer at the end. They last until the next call.
  const Batch& next(int64_t count);

  int64_t position() const { return position_; }
  void seek(int64_t record);

  // Afterwards, nothing touches the source until `next`.
  void wait() const;

 private:
  struct Chunk {
    Batch records;
    bool is_last = false;
    std::exception_ptr failure;  // what followed the records
  };

  void start_reading(int64_t first, int64_t count, Chunk storage);
  void advance(int64_t batch_size);

  Source& source_;
  std::vector<int64_t> widths_;
  int64_t chunk_records_;
  Batch batch_;
  int64_t position_ = 0;
  Chunk chunk_;
  int64_t used_ = 0;         // of the chunk's records
  std::future<Chunk> next_;  // last, so that it is waited for first
};

}  // namespace sx::data
