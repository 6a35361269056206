#include "core/data/landmarks.hpp"

#include <algorithm>
#include <istream>
#include <ostream>

namespace sx::data {
namespace {

// Bytes or tokens: a fraction of a second to read, and a few numbers to save for each gigabyte.
constexpr int64_t spacing = 8 << 20;

// Far above any data, and low enough to multiply by a stride.
constexpr int64_t most_counted = int64_t{1} << 52;

}  // namespace

void Landmarks::pass(const Landmark& landmark) {
  if (std::max(landmark.position, landmark.offset) < spacing) return;
  std::vector<Landmark>& passed = by_order_[order_];
  if (passed.empty() || landmark.position - passed.back().position >= spacing ||
      landmark.offset - passed.back().offset >= spacing) {
    passed.push_back(landmark);
  }
}

Landmark Landmarks::before(int64_t position) const {
  const auto found = by_order_.find(order_);
  if (found == by_order_.end()) return {};
  const auto after = std::ranges::upper_bound(found->second, position, {}, &Landmark::position);
  return after == found->second.begin() ? Landmark{} : *std::prev(after);
}

void Landmarks::reorder(int64_t key) {
  std::erase_if(by_order_, [&](const auto& it) { return it.first != order_ && it.first != key; });
  order_ = key;
}

void Atlas::save(std::ostream& out) const {
  for (const Landmarks& page : pages_) {
    out << ' ' << page.size.value_or(-1) << ' ' << page.by_order_.size();
    for (const auto& [order, passed] : page.by_order_) {
      out << ' ' << order << ' ' << passed.size();
      for (const Landmark& it : passed)
        out << ' ' << it.position << ' ' << it.offset << ' ' << it.number;
    }
  }
}

int64_t read_count(std::istream& in, int64_t least) {
  int64_t count = 0;
  if (in >> count && (count < least || count > most_counted)) in.setstate(std::ios::failbit);
  return count;
}

void Atlas::restore(std::istream& in) {
  for (Landmarks& page : pages_) {
    if (const int64_t size = read_count(in, -1); size >= 0) page.size = size;
    page.by_order_.clear();
    for (int64_t orders = read_count(in); orders > 0 && in; --orders) {
      int64_t order = 0;
      in >> order;
      std::vector<Landmark>& passed = page.by_order_[order];
      for (int64_t count = read_count(in); count > 0 && in; --count) {
        const Landmark last = passed.empty() ? Landmark{} : passed.back();
        passed.push_back(
            {read_count(in, last.position), read_count(in, last.offset), read_count(in)});
      }
    }
  }
}

}  // namespace sx::data
