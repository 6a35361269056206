// An encoding's open file, with ownership and exceptions.
#pragma once

#include <sexpgpu/encoding.hpp>

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::data {

struct DataFile {
  const std::string* path;  // it must outlive the places of the file's records
  const sx_encoding* encoding;
  const sx_origin* origin;  // where errors of no field are shown
};

std::string missing_column(const std::string& column, const std::vector<std::string>& present);

inline std::string_view text_of(const sx_array& array) {
  return {static_cast<const char*>(array.elements), size_t(array.dims[0])};
}

class Reader {
 public:
  explicit Reader(const DataFile& file);

  // Moves to the next block, unless the file has ended.
  bool next();

  // Makes a later block the next, if the encoding can.
  bool seek(int64_t offset, int64_t number);

  void release_pages() const;

  // The name of the block's column that `field` reads.
  std::string column_for(const FieldSpec& field) const;

  sx_array read(const FieldSpec& field, const std::string& column) const;

  // A text file's bytes without their byte-order mark. Throws if they are plainly no text.
  std::string_view text_in(std::string_view bytes) const;

  Place place() const { return place(block_.number); }
  Place place(int64_t record) const { return {file_.path, file_.encoding->unit, record}; }
  int64_t offset() const { return block_.offset; }

  // Blames a field of the current block, or of a table's `record` (from 1).
  [[noreturn]] void fail(const FieldSpec& field, std::string_view problem,
                         int64_t record = 0) const;

 private:
  template <class Function, class... Arguments>
  void call(const Function& function, Arguments... arguments) const;

  std::string where(int64_t record = 0) const;

  DataFile file_;
  std::unique_ptr<sx_reader, void (*)(sx_reader*)> reader_;
  sx_block block_{.size = sizeof(sx_block)};
};

}  // namespace sx::data
