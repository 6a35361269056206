#include "core/data/windows.hpp"

#include <fmt/core.h>

#include <deque>

#include "core/base/error.hpp"

namespace sx::data {
namespace {

constexpr int64_t beyond_any = int64_t{1} << 62;

// Holds the tokens of the records that the last window touched.
class Windows : public Source {
 public:
  Windows(SourcePointer source, const WindowsSpec& spec, std::vector<FieldSpec> fields,
          Landmarks& landmarks, const sx_origin* origin)
      : source_(std::move(source)),
        length_(spec.size),
        stride_(spec.stride),
        fields_(std::move(fields)),
        known_(landmarks),
        origin_(origin),
        tokens_(fields_.size()) {
    if (source_->can_seek() && pull(1)) record_width_ = end_;
    if (source_->can_seek()) known_.size = record_width_ * source_->size();
  }

  bool can_seek() const override { return source_->can_seek(); }

  int64_t size() override {
    if (!known_.size) hold(beyond_any, beyond_any + 1);
    return *known_.size < length_ ? 0 : (*known_.size - length_) / stride_ + 1;
  }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    const int64_t start = first * stride_;
    if (known_.size && start + length_ > *known_.size) return {};
    if (!hold(start, start + length_)) return {};
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto from = tokens_[i].begin() + bytes_of(i, start - begin_);
      columns[i].insert(columns[i].end(), from, from + bytes_of(i, length_));
    }
    return {1, place_of(start)};
  }

  bool reorder(int64_t key) override {
    // Windows that can seek would straddle other files, and so no longer be the same records.
    if (can_seek() || !source_->reorder(key)) return false;
    known_.reorder(key);
    restart_at({});
    return true;
  }

 private:
  struct Held {
    int64_t start;  // the number of its first token
    int64_t width;  // tokens in each record
    Place place;
  };

  int64_t bytes_of(size_t field, int64_t tokens) const {
    return tokens * size_of(fields_[field].type.dtype);
  }

  // Whether tokens `from` to `to` exist; if so, they are held.
  bool hold(int64_t from, int64_t to) {
    const int64_t record = record_width_ > 0 ? from / record_width_ : 0;
    const Landmark start =
        record_width_ > 0 ? Landmark{record * record_width_, record} : known_.before(from);
    if (from < begin_ || start.position > end_) restart_at(start);
    const int64_t width = std::max<int64_t>(record_width_, 1);
    while (end_ < to) {
      forget_before(std::min(from, end_));
      if (!pull((to - end_ + width - 1) / width)) {
        known_.size = end_;
        return false;
      }
    }
    return true;
  }

  void restart_at(const Landmark& landmark) {
    for (auto& column : tokens_) column.clear();
    runs_.clear();
    next_record_ = landmark.offset;
    begin_ = end_ = landmark.position;
  }

  void forget_before(int64_t token) {
    for (size_t i = 0; i < tokens_.size(); ++i) {
      tokens_[i].erase(tokens_[i].begin(), tokens_[i].begin() + bytes_of(i, token - begin_));
    }
    begin_ = token;
    while (runs_.size() > 1 && runs_[1].start <= token) runs_.pop_front();
  }

  // Adds the tokens of up to `most` more records, unless the source has ended.
  bool pull(int64_t most) {
    const Run run = source_->read(next_record_, most, tokens_);
    if (run.count == 0) return false;
    const auto added = [&](size_t i) {
      return std::ssize(tokens_[i]) / bytes_of(i, 1) - (end_ - begin_);
    };
    for (size_t i = 1; i < tokens_.size(); ++i) {
      if (added(i) == added(0)) continue;
      throw Error(fmt::format("{}: :{} has {} tokens but :{} has {}, so they cannot share windows",
                              to_string(run.place), fields_[0].name, added(0) / run.count,
                              fields_[i].name, added(i) / run.count),
                  origin_);
    }
    if (record_width_ > 0 && added(0) != run.count * record_width_) {
      throw Error(fmt::format("{}: has {} tokens, but the records of the first file have {}",
                              to_string(run.place), added(0) / run.count, record_width_),
                  origin_);
    }
    if (record_width_ == 0) known_.pass({end_, next_record_});
    runs_.push_back({end_, added(0) / run.count, run.place});
    next_record_ += run.count;
    end_ += added(0);
    return true;
  }

  Place place_of(int64_t token) const {
    const Held& run = *std::prev(std::ranges::upper_bound(runs_, token, {}, &Held::start));
    Place place = run.place;
    place.number += (token - run.start) / run.width;
    place.starts_window = true;
    return place;
  }

  SourcePointer source_;
  int64_t length_;
  int64_t stride_;
  std::vector<FieldSpec> fields_;
  Landmarks& known_;  // its size and positions are tokens, and its offsets are records
  const sx_origin* origin_;
  int64_t record_width_ = 0;  // tokens in every record of a source that can seek

  Columns tokens_;  // those numbered begin_ to end_
  int64_t begin_ = 0;
  int64_t end_ = 0;
  std::deque<Held> runs_;
  int64_t next_record_ = 0;
};

}  // namespace

SourcePointer windows(SourcePointer source, const WindowsSpec& spec,
                      const std::vector<FieldSpec>& fields, Landmarks& landmarks,
                      const sx_origin* origin) {
  return std::make_unique<Windows>(std::move(source), spec, fields, landmarks, origin);
}

}  // namespace sx::data
