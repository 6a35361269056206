#include <fmt/core.h>

#include <list>

#include "core/data/file.hpp"
#include "core/data/fit.hpp"
#include "core/data/watch.hpp"
#include "support/text.hpp"

namespace sx::data {
namespace {

constexpr size_t telling_text = 32 << 20;
constexpr size_t most_copied_text = 1 << 30;

class Table : public Source {
 public:
  Table(const DataFile& file, Request request, Pages& pages)
      : request_(std::move(request)), reader_(file), watch_(file), pages_(pages) {
    if (!reader_.next()) return;
    for (const FieldSpec& field : request_.fields) add_column(field);
    pages_.add_table(size_ * record_bytes_);
  }

  bool can_seek() const override { return true; }
  int64_t size() override { return size_; }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (first >= size_) return {};
    const int64_t count = std::min(most, size_ - first);
    starts_.clear();
    for (size_t i = 0; i < arrays_.size(); ++i) {
      const FieldSpec& field = request_.fields[i];
      const sx_array& array = arrays_[i];
      const int64_t width = product(dims_of(array).subspan(1));
      const char* from =
          static_cast<const char*>(array.elements) + first * width * size_of(array.storage);
      starts_.push_back(columns[i].size());
      const auto misfit = watch_.during([&] {
        return append(field, request_.as_tokens, array.storage, from, count, width, columns[i]);
      });
      if (!misfit) continue;
      if (misfit->position == 0) reader_.fail(field, to_string(*misfit, field), first + 1);
      // The records before it are good, and may be all that the run needs.
      for (size_t j = 0; j <= i; ++j) columns[j].resize(starts_[j]);
      return read(first, misfit->position, columns);
    }
    pages_.touch(reader_, count * record_bytes_, first != next_);
    next_ = first + count;
    return {count, reader_.place(first + 1)};
  }

 private:
  void add_column(const FieldSpec& field) {
    sx_array array = reader_.read(field, reader_.column_for(field));
    if (array.storage == SX_STORED_TEXT) array = bytes_of_text(field, text_of(array));
    if (array.rank == 0) reader_.fail(field, "the column is one number, with no axis of records");
    const auto shape = dims_of(array).subspan(1);
    if (const std::string problem = shape_problem(field, shape);
        !request_.as_tokens && !problem.empty()) {
      const bool may_be_transposed =
          shape.size() == 1 && field.type.shape() == Shape{array.dims[0]};
      reader_.fail(field, problem + (may_be_transposed ? "; or is the array transposed?" : ""));
    }
    if (!arrays_.empty() && array.dims[0] != size_) {
      reader_.fail(field, fmt::format("the column has {} records, but that of :{} has {}",
                                      array.dims[0], request_.fields[0].name, size_));
    }
    size_ = array.dims[0];
    record_bytes_ += product(shape) * size_of(array.storage);
    arrays_.push_back(array);
  }

  // Only a text whose lines end in CRLF is copied, and its start tells that.
  sx_array bytes_of_text(const FieldSpec& field, std::string_view stored) {
    std::string_view text = reader_.text_in(stored);
    if (text.substr(0, telling_text).find("\r\n") != std::string_view::npos) {
      if (text.size() > most_copied_text) {
        reader_.fail(field,
                     "a text of over 1 GiB must end its lines in LF alone, as `dos2unix` makes it");
      }
      text = copies_.emplace_back(support::with_plain_line_ends(text));
      reader_.release_pages();
    }
    return {SX_STORED_U8, 1, {std::ssize(text)}, std::span(text).data()};
  }

  Request request_;
  Reader reader_;
  Watch watch_;
  Pages& pages_;
  std::vector<sx_array> arrays_;
  std::list<std::string> copies_;
  int64_t size_ = 0;
  int64_t record_bytes_ = 0;    // as stored
  int64_t next_ = 0;            // after the last that was read
  std::vector<size_t> starts_;  // of the current run in each column
};

}  // namespace

SourcePointer open_table(const DataFile& file, Request request, Pages& pages) {
  return std::make_unique<Table>(file, std::move(request), pages);
}

}  // namespace sx::data
