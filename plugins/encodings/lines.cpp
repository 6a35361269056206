#include "plugins/encodings/lines.hpp"

#include <cstring>
#include <utility>

namespace sx::encodings {
namespace {

constexpr size_t least_refill = 64 << 10;

}  // namespace

Lines::Lines(ReadBytes read, size_t padding)
    : read_(std::move(read)),
      padding_(padding),
      buffer_(least_refill + padding),
      unread_(buffer_.data(), buffer_.data()) {}

std::optional<std::string_view> Lines::next() {
  size_t end = unread_.find('\n');
  while (end == std::string_view::npos) {
    const size_t searched = unread_.size();
    if (!refill()) {
      if (unread_.empty()) return std::nullopt;
      return std::exchange(unread_, unread_.substr(searched));
    }
    end = unread_.find('\n', searched);
  }
  const std::string_view line = unread_.substr(0, end);
  unread_.remove_prefix(end + 1);
  return line;
}

bool Lines::refill() {
  const size_t kept = unread_.size();
  std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(std::max(buffer_.size(), kept + least_refill + padding_));
  unread_ = {buffer_.data(), kept};
  const size_t added = read_({buffer_.data() + kept, buffer_.size() - padding_ - kept});
  unread_ = {buffer_.data(), kept + added};
  return added > 0;
}

}  // namespace sx::encodings
