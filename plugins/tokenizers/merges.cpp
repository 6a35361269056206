#include "plugins/tokenizers/merges.hpp"

namespace sx::tokenizers {
namespace {

constexpr int32_t absorbed = -1;

uint64_t key_of(int32_t left, int32_t right) {
  return uint64_t(uint32_t(left)) << 32 | uint32_t(right);
}

}  // namespace

void Merges::add(int32_t left, int32_t right, int32_t joined) {
  merges_.try_emplace(key_of(left, right), Merge{int32_t(merges_.size()), joined});
}

void Merges::apply(std::vector<int32_t>& ids) {
  const auto consider = [&](int64_t position) {
    if (const Merge* merge = find(ids, position)) candidates_.emplace(merge->rank, position);
  };
  links_.clear();
  for (int64_t position = 0; position < std::ssize(ids); ++position) {
    links_.push_back({position - 1, position + 1});
    consider(position);
  }
  while (!candidates_.empty()) {
    const auto [rank, position] = candidates_.top();
    candidates_.pop();
    const Merge* merge = find(ids, position);
    if (merge == nullptr || merge->rank != rank) continue;  // one of the two has joined another
    Link& link = links_[position];
    ids[position] = merge->joined;
    ids[link.next] = absorbed;
    link.next = links_[link.next].next;
    if (link.next < std::ssize(ids)) links_[link.next].previous = position;
    consider(link.previous);
    consider(position);
  }
  std::erase(ids, absorbed);
}

const Merges::Merge* Merges::find(const std::vector<int32_t>& ids, int64_t position) const {
  if (position < 0 || links_[position].next == std::ssize(ids)) return nullptr;
  const auto found = merges_.find(key_of(ids[position], ids[links_[position].next]));
  return found == merges_.end() ? nullptr : &found->second;
}

}  // namespace sx::tokenizers
