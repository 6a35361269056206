#include "core/data/reader.hpp"

#include <fmt/format.h>

#include "core/base/suggest.hpp"
#include "core/host/call.hpp"
#include "support/text.hpp"

namespace sx::data {

std::string missing_column(const std::string& column, const std::vector<std::string>& present) {
  return fmt::format("there is no column `{}`{}", column, nearest_or_all(column, present));
}

template <class Function, class... Arguments>
void Reader::call(const Function& function, Arguments... arguments) const {
  try {
    host::call(function, arguments...);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", where(), error.what()), file_.origin);
  }
}

Reader::Reader(const DataFile& file) : file_(file), reader_(nullptr, file.encoding->close) {
  sx_reader* reader = nullptr;
  call(file.encoding->open, file.path->c_str(), &reader);
  reader_.reset(reader);
}

bool Reader::next() {
  call(file_.encoding->next, reader_.get(), &block_);
  return block_.number != 0;
}

bool Reader::seek(int64_t offset, int64_t number) {
  if (file_.encoding->seek == nullptr) return false;
  block_.number = 0;
  call(file_.encoding->seek, reader_.get(), offset, number);
  return true;
}

void Reader::release_pages() const {
  if (file_.encoding->release_pages != nullptr) file_.encoding->release_pages(reader_.get());
}

std::string Reader::column_for(const FieldSpec& field) const {
  if (!field.column.empty()) return field.column;
  return block_.column_count == 1 ? block_.columns[0] : field.name;
}

sx_array Reader::read(const FieldSpec& field, const std::string& column) const {
  const std::span columns(block_.columns, block_.column_count);
  const auto found = std::find(columns.begin(), columns.end(), column);
  if (found == columns.end()) fail(field, missing_column(column, {columns.begin(), columns.end()}));
  if (std::find(found + 1, columns.end(), column) != columns.end()) {
    fail(field, fmt::format("there is more than one column `{}`", column));
  }
  sx_array array{};
  try {
    host::call(file_.encoding->read, reader_.get(), uint32_t(found - columns.begin()), &array);
  } catch (const Error& error) {
    fail(field, error.what());
  }
  return array;
}

std::string_view Reader::text_in(std::string_view bytes) const {
  if (const char* kind = support::foreign_kind(bytes)) {
    throw Error(fmt::format("{}: the file is {}, not UTF-8 text", *file_.path, kind), file_.origin);
  }
  return support::without_byte_order_mark(bytes);
}

void Reader::fail(const FieldSpec& field, std::string_view problem, int64_t record) const {
  const bool is_renamed = !field.column.empty() && field.column != field.name;
  throw Error(fmt::format("{}, field :{}{}: {}", where(record), field.name,
                          is_renamed ? " from \"" + field.column + '"' : "", problem),
              field.origin);
}

std::string Reader::where(int64_t record) const {
  const int64_t number = file_.encoding->is_table != 0 ? record : block_.number;
  return number == 0 ? *file_.path : to_string(place(number));
}

}  // namespace sx::data
