#include "core/data/windows.hpp"

#include <fmt/core.h>

#include <deque>
#include <optional>

#include "core/base/error.hpp"

namespace sx::data {
namespace {

// Holds the tokens of the records that the last window touched.
class Windows : public Source {
 public:
  Windows(SourcePointer source, const WindowsSpec& spec, std::vector<FieldSpec> fields,
          const sx_origin* origin)
      : source_(std::move(source)),
        length_(spec.size),
        stride_(spec.stride),
        fields_(std::move(fields)),
        origin_(origin),
        tokens_(fields_.size()) {
    if (source_->can_seek() && pull(1)) record_width_ = end_;
    if (source_->can_seek()) token_count_ = record_width_ * source_->size();
  }

  bool can_seek() const override { return source_->can_seek(); }

  int64_t size() override {
    while (!token_count_) hold(end_, end_ + 1);
    return *token_count_ < length_ ? 0 : (*token_count_ - length_) / stride_ + 1;
  }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    const int64_t start = first * stride_;
    if (token_count_ && start + length_ > *token_count_) return {};
    if (!hold(start, start + length_)) return {};
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto from = tokens_[i].begin() + bytes_of(i, start - begin_);
      columns[i].insert(columns[i].end(), from, from + bytes_of(i, length_));
    }
    return {1, place_of(start)};
  }

  void reorder(int64_t key) override {
    // Windows that can seek would straddle other files, and so no longer be the same records.
    if (can_seek()) return;
    source_->reorder(key);
    restart_at(0);
  }

 private:
  struct Held {
    int64_t start;  // the number of its first token
    Place place;
  };

  int64_t bytes_of(size_t field, int64_t tokens) const {
    return tokens * size_of(fields_[field].type.dtype);
  }

  // Whether tokens `from` to `to` exist; if so, they are held.
  bool hold(int64_t from, int64_t to) {
    if (record_width_ > 0 && (from < begin_ || from > end_)) restart_at(from / record_width_);
    if (from < begin_) restart_at(0);
    while (end_ < to) {
      forget_before(std::min(from, end_));
      if (!pull(record_width_ > 0 ? (to - end_ + record_width_ - 1) / record_width_ : 1)) {
        token_count_ = end_;
        return false;
      }
    }
    return true;
  }

  void restart_at(int64_t record) {
    for (auto& column : tokens_) column.clear();
    runs_.clear();
    next_record_ = record;
    begin_ = end_ = record * record_width_;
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
    runs_.push_back({end_, run.place});
    next_record_ += run.count;
    end_ += added(0);
    return true;
  }

  Place place_of(int64_t token) const {
    const Held& run = *std::prev(std::ranges::upper_bound(runs_, token, {}, &Held::start));
    Place place = run.place;
    if (record_width_ > 0) place.number += (token - run.start) / record_width_;
    place.starts_window = true;
    return place;
  }

  SourcePointer source_;
  int64_t length_;
  int64_t stride_;
  std::vector<FieldSpec> fields_;
  const sx_origin* origin_;
  int64_t record_width_ = 0;  // tokens in every record of a source that can seek
  std::optional<int64_t> token_count_;

  Columns tokens_;  // those numbered begin_ to end_
  int64_t begin_ = 0;
  int64_t end_ = 0;
  std::deque<Held> runs_;
  int64_t next_record_ = 0;
};

}  // namespace

SourcePointer windows(SourcePointer source, const WindowsSpec& spec,
                      const std::vector<FieldSpec>& fields, const sx_origin* origin) {
  return std::make_unique<Windows>(std::move(source), spec, fields, origin);
}

}  // namespace sx::data
