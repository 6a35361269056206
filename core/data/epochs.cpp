#include "core/data/epochs.hpp"

#include <sexpgpu/numeric.hpp>

#include "core/base/error.hpp"

namespace sx::data {
namespace {

class Epochs : public Source {
 public:
  Epochs(SourcePointer source, const LoaderSpec& loader, int64_t seed, Landmarks& landmarks)
      : source_(std::move(source)), loader_(loader), seed_(seed), known_(landmarks) {}

  bool can_seek() const override { return source_->can_seek(); }

  int64_t size() override {
    if (!known_.size) known_.size = source_->size();
    return *known_.size;
  }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    const bool wraps = loader_.infinite && known_.size > 0;
    const int64_t epoch = wraps ? first / *known_.size : 0;
    if (loader_.shuffle && epoch != epoch_) source_->reorder(random_bits(seed_, epoch));
    epoch_ = epoch;
    const Run run = source_->read(wraps ? first % *known_.size : first, most, columns);
    if (run.count > 0 || !loader_.infinite) return run;
    if (wraps || size() == 0) throw Error(lost_records, loader_.origin);
    return read(first, most, columns);
  }

 private:
  SourcePointer source_;
  const LoaderSpec& loader_;
  int64_t seed_;
  Landmarks& known_;
  int64_t epoch_ = -1;
};

class Blend : public Source {
 public:
  Blend(SourcePointer first, SourcePointer second, double share)
      : first_(std::move(first)),
        second_(std::move(second)),
        share_(int64_t(share * double(one))) {}

  bool can_seek() const override { return false; }
  int64_t size() override { throw std::logic_error("a blend has no epoch"); }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    const int64_t taken = from_first(first);
    return from_first(first + 1) > taken ? first_->read(taken, 1, columns)
                                         : second_->read(first - taken, 1, columns);
  }

 private:
  // In fixed point, so that the count never jumps by two.
  static constexpr int64_t one = int64_t{1} << 62;

  int64_t from_first(int64_t records) const {
    return int64_t((__int128_t(records) * share_ + one / 2) / one);
  }

  SourcePointer first_;
  SourcePointer second_;
  int64_t share_;
};

}  // namespace

SourcePointer epochs(SourcePointer source, const LoaderSpec& loader, int64_t seed,
                     Landmarks& landmarks) {
  return std::make_unique<Epochs>(std::move(source), loader, seed, landmarks);
}

SourcePointer blend(SourcePointer first, SourcePointer second, double share) {
  return std::make_unique<Blend>(std::move(first), std::move(second), share);
}

}  // namespace sx::data
