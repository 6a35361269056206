#include "core/data/combine.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <sexpgpu/numeric.hpp>

#include "core/base/error.hpp"
#include "core/data/permutation.hpp"

namespace sx::data {
namespace {

class Chain : public Source {
 public:
  explicit Chain(std::vector<SourcePointer> parts) : parts_(std::move(parts)) {}

  bool can_seek() const override { return std::ranges::all_of(parts_, &Source::can_seek); }

  int64_t size() override {
    int64_t total = 0;
    for (const SourcePointer& part : parts_) total += part->size();
    return total;
  }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    size_t position = size_t(std::ranges::upper_bound(starts_, first) - starts_.begin()) - 1;
    for (; position < parts_.size(); ++position) {
      Source& part = *parts_[order_ ? size_t((*order_)(int64_t(position))) : position];
      const Run run = part.read(first - starts_[position], most, columns);
      if (run.count > 0) return run;
      if (position + 1 == starts_.size()) starts_.push_back(starts_[position] + part.size());
      if (first < starts_[position + 1]) throw Error(lost_records);
    }
    return {};
  }

  bool reorder(int64_t key) override {
    order_.emplace(std::ssize(parts_), key);
    starts_.resize(1);
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i]->reorder(random_bits(~key, int64_t(i)));
    return true;
  }

 private:
  std::vector<SourcePointer> parts_;
  std::optional<Permutation> order_;
  std::vector<int64_t> starts_{0};  // of the parts reached so far, since a stream's size is costly
};

int64_t share(int64_t size, double fraction) {
  // As doubles, 0.29 * 100 is just short of 29.
  constexpr double slack = 1 + 4 * std::numeric_limits<double>::epsilon();
  return std::min(size, int64_t(double(size) * fraction * slack));
}

class Portion : public Source {
 public:
  Portion(SourcePointer whole, double from, double to)
      : whole_(std::move(whole)),
        start_(share(whole_->size(), from)),
        size_(share(whole_->size(), to) - start_) {}

  bool can_seek() const override { return whole_->can_seek(); }
  int64_t size() override { return size_; }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (first >= size_) return {};
    return whole_->read(start_ + first, std::min(most, size_ - first), columns);
  }

 private:
  SourcePointer whole_;
  int64_t start_;
  int64_t size_;
};

// Unlike a portion, it need not count the whole.
class Take : public Source {
 public:
  Take(SourcePointer whole, int64_t count, size_t field_count, Landmarks& landmarks)
      : whole_(std::move(whole)), count_(count), field_count_(field_count), known_(landmarks) {}

  bool can_seek() const override { return whole_->can_seek(); }

  int64_t size() override {
    if (!known_.size) {
      const bool has_all = !can_seek() && Batch(field_count_).append(*whole_, count_ - 1, 1) == 1;
      known_.size = has_all ? count_ : std::min(count_, whole_->size());
    }
    return *known_.size;
  }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (first >= count_) return {};
    const Run run = whole_->read(first, std::min(most, count_ - first), columns);
    if (run.count > 0 && first + run.count == count_) known_.size = count_;
    return run;
  }

 private:
  SourcePointer whole_;
  int64_t count_;
  size_t field_count_;
  Landmarks& known_;
};

}  // namespace

SourcePointer chain(std::vector<SourcePointer> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return std::make_unique<Chain>(std::move(parts));
}

SourcePointer portion(SourcePointer whole, double from, double to) {
  return std::make_unique<Portion>(std::move(whole), from, to);
}

SourcePointer take(SourcePointer whole, int64_t count, size_t field_count, Landmarks& landmarks) {
  return std::make_unique<Take>(std::move(whole), count, field_count, landmarks);
}

}  // namespace sx::data
