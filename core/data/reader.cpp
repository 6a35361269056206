#include "core/data/reader.hpp"

#include <fmt/format.h>

#include "core/base/suggest.hpp"
#include "core/host/call.hpp"

namespace sx::data {
namespace {

std::string missing(const std::string& column, const std::vector<std::string>& present) {
  std::string hint = did_you_mean(column, present);
  if (hint.empty() && !present.empty()) hint = fmt::format("; found: {}", fmt::join(present, ", "));
  return fmt::format("there is no column `{}`{}", column, hint);
}

}  // namespace

Reader::Reader(const std::string& path, const sx_encoding& encoding, const sx_origin* origin)
    : path_(&path), encoding_(&encoding), origin_(origin), reader_(nullptr, encoding.close) {
  sx_reader* reader = nullptr;
  try {
    host::call(encoding.open, path.c_str(), &reader);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()), origin);
  }
  reader_.reset(reader);
}

bool Reader::next() {
  try {
    host::call(encoding_->next, reader_.get(), &block_);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", where(), error.what()), origin_);
  }
  return block_.number != 0;
}

std::string Reader::column_for(const FieldSpec& field) const {
  if (!field.column.empty()) return field.column;
  return block_.column_count == 1 ? block_.columns[0] : field.name;
}

sx_array Reader::read(const FieldSpec& field, const std::string& column) const {
  const std::span columns(block_.columns, block_.column_count);
  const auto found = std::find(columns.begin(), columns.end(), column);
  if (found == columns.end()) fail(field, missing(column, {columns.begin(), columns.end()}));
  sx_array array{};
  try {
    host::call(encoding_->read, reader_.get(), uint32_t(found - columns.begin()), &array);
  } catch (const Error& error) {
    fail(field, error.what());
  }
  return array;
}

void Reader::fail(const FieldSpec& field, std::string_view problem, int64_t record) const {
  const bool is_renamed = !field.column.empty() && field.column != field.name;
  throw Error(fmt::format("{}, field :{}{}: {}", where(record), field.name,
                          is_renamed ? " from \"" + field.column + '"' : "", problem),
              field.origin);
}

std::string Reader::where(int64_t record) const {
  const int64_t number = encoding_->is_table != 0 ? record : block_.number;
  return number == 0 ? *path_ : to_string(Place{path_, encoding_->unit, number});
}

}  // namespace sx::data
