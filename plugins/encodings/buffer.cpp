#include "plugins/encodings/buffer.hpp"

#include <cstring>
#include <utility>

namespace sx::encodings {
namespace {

constexpr size_t least_refill = 64 << 10;
constexpr size_t most_held = 256 << 20;

}  // namespace

Buffer::Buffer(std::unique_ptr<Input> input, size_t padding)
    : input_(std::move(input)),
      padding_(padding),
      bytes_(least_refill + padding),
      unread_(bytes_.data(), bytes_.data()) {}

std::optional<std::string_view> Buffer::line() {
  size_t end = unread_.find('\n');
  while (end == std::string_view::npos) {
    const size_t searched = unread_.size();
    if (!refill()) {
      if (unread_.empty()) return std::nullopt;
      return std::exchange(unread_, unread_.substr(searched));
    }
    end = unread_.find('\n', searched);
  }
  return take(end + 1).substr(0, end);
}

std::string_view Buffer::take(size_t count) {
  while (unread_.size() < count && refill()) continue;
  const std::string_view taken = unread_.substr(0, count);
  unread_.remove_prefix(taken.size());
  return taken;
}

void Buffer::skip_to(int64_t later_offset) {
  if (later_offset < offset()) throw std::runtime_error("the saved position is not in this file");
  unread_.remove_prefix(size_t(std::min(later_offset, filled_) - offset()));
  if (later_offset <= filled_) return;
  input_->skip(later_offset - filled_);
  filled_ = later_offset;
}

bool Buffer::refill() {
  const size_t kept = unread_.size();
  if (kept > most_held) throw std::length_error("a line or record is longer than 256 MiB");
  if (unread_.data() != bytes_.data()) std::memmove(bytes_.data(), unread_.data(), kept);
  bytes_.resize(std::max(bytes_.size(), kept + least_refill + padding_));
  unread_ = {bytes_.data(), kept};
  const size_t added = input_->read({bytes_.data() + kept, bytes_.size() - padding_ - kept});
  unread_ = {bytes_.data(), kept + added};
  filled_ += int64_t(added);
  return added > 0;
}

}  // namespace sx::encodings
