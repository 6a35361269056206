#include "core/data/shuffle.hpp"

#include "core/data/permutation.hpp"

namespace sx::data {
namespace {

class ShuffledTable : public Source {
 public:
  explicit ShuffledTable(SourcePointer source)
      : source_(std::move(source)), size_(source_->size()), order_(size_, 0) {}

  bool can_seek() const override { return true; }
  int64_t size() override { return size_; }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    return first < size_ ? source_->read(order_(first), 1, columns) : Run{};
  }

  void reorder(int64_t key) override { order_ = Permutation(size_, key); }

 private:
  SourcePointer source_;
  int64_t size_;
  Permutation order_;
};

class ShuffledStream : public Source {
 public:
  ShuffledStream(SourcePointer source, const std::vector<FieldSpec>& fields, int64_t buffer_bytes)
      : source_(std::move(source)), buffer_(fields.size()) {
    int64_t record_bytes = sizeof(Place);
    for (const FieldSpec& field : fields) record_bytes += widths_.emplace_back(field.type.bytes());
    capacity_ = std::max<int64_t>(1, buffer_bytes / record_bytes);
  }

  bool can_seek() const override { return false; }
  int64_t size() override { return source_->size(); }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    if (const int64_t stretch = first / capacity_; stretch != stretch_) {
      buffer_.clear();
      buffer_.append(*source_, stretch * capacity_, capacity_);
      stretch_ = stretch;
    }
    if (first % capacity_ >= buffer_.size()) return {};
    const int64_t row = Permutation(buffer_.size(), random_bits(key_, stretch_))(first % capacity_);
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto start = buffer_.columns[i].begin() + row * widths_[i];
      columns[i].insert(columns[i].end(), start, start + widths_[i]);
    }
    return {1, buffer_.places[size_t(row)]};
  }

  void reorder(int64_t key) override {
    source_->reorder(key);
    key_ = key;
    stretch_ = -1;
  }

 private:
  SourcePointer source_;
  Batch buffer_;
  std::vector<int64_t> widths_;  // bytes of each field in a record
  int64_t capacity_;             // records
  int64_t stretch_ = -1;         // which the buffer holds
  int64_t key_ = 0;
};

}  // namespace

SourcePointer shuffled(SourcePointer source, const std::vector<FieldSpec>& fields,
                       int64_t buffer_bytes) {
  if (source->can_seek()) return std::make_unique<ShuffledTable>(std::move(source));
  return std::make_unique<ShuffledStream>(std::move(source), fields, buffer_bytes);
}

}  // namespace sx::data
