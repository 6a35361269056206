#include "core/data/shuffle.hpp"

#include <numeric>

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

  bool reorder(int64_t key) override {
    order_ = Permutation(size_, key);
    return true;
  }

 private:
  SourcePointer source_;
  int64_t size_;
  Permutation order_;
};

// The slot of each record that is given takes one of the next stretch, so that reading is spread
// evenly over the steps with no second buffer.
class ShuffledStream : public Source {
 public:
  ShuffledStream(SourcePointer source, const std::vector<FieldSpec>& fields, int64_t buffer_bytes)
      : source_(std::move(source)),
        widths_(widths_of(fields)),
        capacity_(records_within(buffer_bytes, widths_)),
        buffer_(fields.size()),
        incoming_(fields.size()) {
    for (size_t i = 0; i < widths_.size(); ++i) buffer_.columns[i].reserve(capacity_ * widths_[i]);
    buffer_.places.reserve(capacity_);
  }

  bool can_seek() const override { return false; }
  int64_t size() override { return source_->size(); }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    const int64_t stretch = first / capacity_;
    const int64_t turn = first % capacity_;
    if (stretch_ == stretch - 1) advance();
    if (stretch_ != stretch || turn < std::ssize(next_slots_)) fill(stretch);
    if (turn >= std::ssize(slots_)) return {};
    refill(std::min(turn, std::ssize(next_slots_) + 2));  // two, to catch up after a resume
    const int64_t slot = slot_at(turn);
    append_rows(columns, buffer_.columns, widths_, slot, 1);
    return {1, buffer_.places[slot]};
  }

  bool reorder(int64_t key) override {
    if (source_->reorder(key) || !next_slots_.empty()) stretch_.reset();
    key_ = key;
    return true;
  }

 private:
  int32_t slot_at(int64_t turn) const {
    return slots_[Permutation(std::ssize(slots_), random_bits(key_, *stretch_))(turn)];
  }

  void fill(int64_t stretch) {
    buffer_.clear();
    slots_.resize(buffer_.append(*source_, stretch * capacity_, capacity_));
    std::iota(slots_.begin(), slots_.end(), 0);
    next_slots_.clear();
    has_ended_ = buffer_.size() < capacity_;
    stretch_ = stretch;
  }

  // Gives the slots of the first `turns` to the next stretch.
  void refill(int64_t turns) {
    for (int64_t turn = std::ssize(next_slots_); turn < turns && !has_ended_; ++turn) {
      incoming_.clear();
      has_ended_ = incoming_.append(*source_, (*stretch_ + 1) * capacity_ + turn, 1) == 0;
      if (has_ended_) return;
      const int32_t slot = next_slots_.emplace_back(slot_at(turn));
      for (size_t i = 0; i < widths_.size(); ++i) {
        std::ranges::copy(incoming_.columns[i], buffer_.columns[i].begin() + slot * widths_[i]);
      }
      buffer_.places[slot] = incoming_.places[0];
    }
  }

  void advance() {
    refill(capacity_);
    slots_ = std::exchange(next_slots_, {});
    ++*stretch_;
  }

  SourcePointer source_;
  std::vector<int64_t> widths_;
  int64_t capacity_;  // records
  Batch buffer_;
  Batch incoming_;
  std::optional<int64_t> stretch_;   // which the buffer holds
  std::vector<int32_t> slots_;       // of each of its records
  std::vector<int32_t> next_slots_;  // of those of the next stretch that have been read
  bool has_ended_ = false;
  int64_t key_ = 0;
};

}  // namespace

SourcePointer shuffled(SourcePointer source, const std::vector<FieldSpec>& fields,
                       int64_t buffer_bytes) {
  if (source->can_seek()) return std::make_unique<ShuffledTable>(std::move(source));
  return std::make_unique<ShuffledStream>(std::move(source), fields, buffer_bytes);
}

}  // namespace sx::data
