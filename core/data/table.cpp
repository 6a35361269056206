#include <fmt/core.h>

#include "core/data/file.hpp"
#include "core/data/fit.hpp"

namespace sx::data {
namespace {

class Table : public Source {
 public:
  Table(const DataFile& file, Request request, Pages& pages)
      : request_(std::move(request)), reader_(file), pages_(pages) {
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
      const auto misfit =
          append(field, request_.as_tokens, array.storage, from, count, width, columns[i]);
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
    if (array.storage == SX_STORED_TEXT) array.storage = SX_STORED_U8;
    if (array.rank == 0) reader_.fail(field, "the column is one number, with no axis of records");
    const auto shape = dims_of(array).subspan(1);
    if (const std::string problem = shape_problem(field, shape);
        !request_.as_tokens && !problem.empty()) {
      reader_.fail(field, problem);
    }
    if (!arrays_.empty() && array.dims[0] != size_) {
      reader_.fail(field, fmt::format("the column has {} records, but that of :{} has {}",
                                      array.dims[0], request_.fields[0].name, size_));
    }
    size_ = array.dims[0];
    record_bytes_ += product(shape) * size_of(array.storage);
    arrays_.push_back(array);
  }

  Request request_;
  Reader reader_;
  Pages& pages_;
  std::vector<sx_array> arrays_;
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
