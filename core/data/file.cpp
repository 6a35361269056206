#include "core/data/file.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/data/convert.hpp"
#include "core/data/reader.hpp"

namespace sx::data {
namespace {

void check_shape(const Reader& reader, const FieldSpec& field, std::span<const int64_t> found) {
  if (std::ranges::equal(found, std::span(field.type.dims, size_t(field.type.rank)))) return;
  reader.fail(field, fmt::format("the shape is {}, but the field's :shape is {}",
                                 sx::to_string(Shape(found.begin(), found.end())),
                                 sx::to_string(field.type.shape())));
}

// Appends `count` records of `width` elements, from record `first` of `array` on.
void append(const Reader& reader, const FieldSpec& field, const sx_array& array, int64_t first,
            int64_t count, int64_t width, std::vector<std::byte>& column) {
  const sx_dtype dtype = field.type.dtype;
  const size_t start = column.size();
  column.resize(start + size_t(count * width * size_of(dtype)));
  const auto* from =
      static_cast<const char*>(array.elements) + first * width * size_of(array.storage);
  if (const auto misfit =
          convert(array.storage, from, count * width, dtype, column.data() + start)) {
    reader.fail(field, fmt::format("{} does not fit :{}", misfit->value, name_of(dtype)),
                first + misfit->position / width + 1);
  }
}

class Table : public Source {
 public:
  Table(std::string path, const sx_encoding& encoding, Request request, const sx_origin* origin)
      : path_(std::move(path)), request_(std::move(request)), reader_(path_, encoding, origin) {
    if (!reader_.next()) return;
    for (const FieldSpec& field : request_.fields) {
      const sx_array array = reader_.read(field, reader_.column_for(field));
      if (array.rank == 0) reader_.fail(field, "the column is one number, with no axis of records");
      if (!request_.as_tokens) check_shape(reader_, field, dims_of(array).subspan(1));
      if (!arrays_.empty() && array.dims[0] != size_) {
        reader_.fail(field, fmt::format("the column has {} records, but that of :{} has {}",
                                        array.dims[0], request_.fields[0].name, size_));
      }
      size_ = array.dims[0];
      arrays_.push_back(array);
    }
  }

  bool can_seek() const override { return true; }
  int64_t size() override { return size_; }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (first >= size_) return {};
    Run run{std::min(most, size_ - first), reader_.place()};
    run.place.number = first + 1;
    for (size_t i = 0; i < arrays_.size(); ++i) {
      const int64_t width = product(dims_of(arrays_[i]).subspan(1));
      append(reader_, request_.fields[i], arrays_[i], first, run.count, width, columns[i]);
    }
    return run;
  }

 private:
  std::string path_;
  Request request_;
  Reader reader_;
  std::vector<sx_array> arrays_;
  int64_t size_ = 0;
};

// Open only while it is being read, since a glob may match more files than a process may hold.
class Stream : public Source {
 public:
  Stream(std::string path, const sx_encoding& encoding, Request request, const sx_origin* origin)
      : path_(std::move(path)),
        encoding_(encoding),
        request_(std::move(request)),
        origin_(origin) {}

  bool can_seek() const override { return false; }

  int64_t size() override {
    if (!size_) move_to(std::numeric_limits<int64_t>::max());
    return size_.value_or(0);
  }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    const Reader* reader = move_to(first);
    if (reader == nullptr) return {};
    for (size_t i = 0; i < request_.fields.size(); ++i) {
      const FieldSpec& field = request_.fields[i];
      const sx_array array = reader->read(field, column_names_[i]);
      if (!request_.as_tokens) check_shape(*reader, field, dims_of(array));
      append(*reader, field, array, 0, 1, product(dims_of(array)), columns[i]);
    }
    return {1, reader->place()};
  }

 private:
  // Null past the end.
  const Reader* move_to(int64_t record) {
    if (size_ && record >= *size_) {
      reader_.reset();
      return nullptr;
    }
    if (!reader_ || record < current_) {
      reader_.emplace(path_, encoding_, origin_);
      current_ = -1;
    }
    for (; current_ < record; ++current_) {
      if (!reader_->next()) {
        size_ = current_ + 1;
        reader_.reset();
        return nullptr;
      }
      if (column_names_.empty()) choose_columns(*reader_);
    }
    return &*reader_;
  }

  // The first record decides, so that an extra key further on changes nothing.
  void choose_columns(const Reader& reader) {
    for (const FieldSpec& field : request_.fields)
      column_names_.push_back(reader.column_for(field));
  }

  std::string path_;
  const sx_encoding& encoding_;
  Request request_;
  const sx_origin* origin_;
  std::vector<std::string> column_names_;
  std::optional<Reader> reader_;
  int64_t current_ = -1;
  std::optional<int64_t> size_;
};

}  // namespace

SourcePointer open_file(const std::string& path, const sx_encoding& encoding,
                        const Request& request, const sx_origin* origin) {
  if (encoding.is_table != 0) return std::make_unique<Table>(path, encoding, request, origin);
  return std::make_unique<Stream>(path, encoding, request, origin);
}

}  // namespace sx::data
