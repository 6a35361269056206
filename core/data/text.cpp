#include "support/text.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/base/error.hpp"
#include "core/data/file.hpp"
#include "core/data/fit.hpp"
#include "core/data/watch.hpp"

namespace sx::data {
namespace {

constexpr size_t least_chunk = 16 << 10;

// Tokenizes a chunk at a time. The byte-order mark and the CR of each CRLF are left out.
class Text : public Source {
 public:
  Text(const DataFile& file, Request request, bool keeps_all, Pages& pages, Landmarks& landmarks)
      : file_(file),
        request_(std::move(request)),
        keeps_all_(keeps_all),
        reader_(file),
        watch_(file),
        pages_(pages),
        known_(landmarks) {
    if (!reader_.next()) return;
    for (const FieldSpec& field : request_.fields) {
      const sx_array array = reader_.read(field, reader_.column_for(field));
      if (array.storage != SX_STORED_TEXT) {
        reader_.fail(field, "the column holds numbers, so it takes no :tokenizer");
      }
      if (const std::string problem = shape_problem(field, {});
          !request_.as_tokens && !problem.empty()) {
        reader_.fail(field, problem + "; each record is one token, so cut them with `windows`");
      }
      stored_ = text_of(array);
    }
    text_ = reader_.text_in(stored_);
    pages_.add_table(std::ssize(text_));
  }

  bool can_seek() const override { return keeps_all_; }

  int64_t size() override {
    if (!known_.size) hold(std::numeric_limits<int64_t>::max());
    return known_.size.value_or(0);
  }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (!hold(first)) return {};
    const int64_t count = std::min(most, end() - first);
    for (size_t i = 0; i < columns.size(); ++i) {
      const FieldSpec& field = request_.fields[i];
      if (const auto misfit =
              append(field, true, SX_STORED_I32, &ids_[first - begin_], count, 1, columns[i])) {
        reader_.fail(field, "the id " + to_string(*misfit, field));
      }
    }
    return {count, {file_.path, "token", first + 1}};
  }

 private:
  int64_t end() const { return begin_ + std::ssize(ids_); }

  // Whether `token` exists; if so, it is held.
  bool hold(int64_t token) {
    if (known_.size && token >= *known_.size) return release();
    if (const Landmark landmark = known_.before(token);
        token < begin_ || (!keeps_all_ && landmark.position > end())) {
      ids_.clear();
      begin_ = landmark.position;
      offset_ = size_t(landmark.offset);
      if (offset_ > text_.size())
        throw Error(*file_.path + ": the file has become shorter", file_.origin);
    }
    while (token >= end()) {
      if (offset_ == text_.size()) {
        known_.size = end();
        return release();
      }
      if (!keeps_all_) drop_ids();
      known_.pass({end(), int64_t(offset_)});
      offset_ = watch_.during([&] { return tokenize_chunk(); });
    }
    return true;
  }

  void drop_ids() {
    begin_ = end();
    ids_.clear();
  }

  // A glob may match many files, so one that has ended holds nothing that it need not.
  bool release() {
    if (!keeps_all_) drop_ids();
    ids_.shrink_to_fit();
    return false;
  }

  bool is_left_out(size_t offset) const { return text_.substr(offset, 2) == "\r\n"; }

  // Where the first `count` bytes of the current chunk end in the text.
  size_t offset_after(size_t count) const {
    size_t offset = offset_;
    for (; count > 0; ++offset) count -= is_left_out(offset) ? 0 : 1;
    return offset;
  }

  // Gives the offset after it.
  size_t tokenize_chunk() {
    size_t consumed = 0;
    for (size_t length = least_chunk; consumed == 0; length *= 2) {
      const size_t stop = std::min(offset_ + length, text_.size());
      const std::string chunk = support::with_plain_line_ends(text_, offset_, stop);
      try {
        const bool more_follows = stop < text_.size();
        const auto ids = request_.tokenizer->encode(chunk, more_follows, consumed);
        if (!more_follows) consumed = chunk.size();
        ids_.insert(ids_.end(), ids.begin(), ids.end());
      } catch (const Error& error) {
        const size_t byte = stored_.size() - text_.size() + offset_after(consumed) + 1;
        throw Error(fmt::format("{}, byte {}: {}", *file_.path, byte, error.what()), file_.origin);
      }
    }
    pages_.touch(reader_, int64_t(consumed), false);
    return offset_after(consumed);
  }

  DataFile file_;
  Request request_;
  bool keeps_all_;
  Reader reader_;
  Watch watch_;
  Pages& pages_;
  Landmarks& known_;
  std::string_view stored_;
  std::string_view text_;

  std::vector<int32_t> ids_;  // from number begin_ on
  int64_t begin_ = 0;
  size_t offset_ = 0;  // of the text that follows them
};

}  // namespace

SourcePointer open_text(const DataFile& file, Request request, bool keeps_all, Pages& pages,
                        Landmarks& landmarks) {
  return std::make_unique<Text>(file, std::move(request), keeps_all, pages, landmarks);
}

}  // namespace sx::data
