// An encoding's open file, with ownership and exceptions.
#pragma once

#include <sexpgpu/encoding.hpp>

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

class Reader {
 public:
  // `path` must outlive the reader's places.
  Reader(const std::string& path, const sx_encoding& encoding, const sx_origin* origin);

  // Moves to the next block, unless the file has ended.
  bool next();

  // The name of the block's column that `field` reads.
  std::string column_for(const FieldSpec& field) const;

  sx_array read(const FieldSpec& field, const std::string& column) const;

  Place place() const { return {path_, encoding_->unit, block_.number}; }

  // Blames a field of the current block, or of a table's `record` (from 1).
  [[noreturn]] void fail(const FieldSpec& field, std::string_view problem,
                         int64_t record = 0) const;

 private:
  std::string where(int64_t record = 0) const;

  const std::string* path_;
  const sx_encoding* encoding_;
  const sx_origin* origin_;
  std::unique_ptr<sx_reader, void (*)(sx_reader*)> reader_;
  sx_block block_{.size = sizeof(sx_block)};
};

}  // namespace sx::data
