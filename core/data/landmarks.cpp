#include "core/data/landmarks.hpp"

#include <algorithm>
#include <istream>
#include <ostream>

namespace sx::data {
namespace {

// Bytes or tokens: a fraction of a second to read, and a few numbers to save for each gigabyte.
constexpr int64_t spacing = 8 << 20;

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

void Atlas::restore(std::istream& in) {
  const auto next = [&] {
    int64_t number = 0;
    in >> number;
    return number;
  };
  for (Landmarks& page : pages_) {
    if (const int64_t size = next(); size >= 0) page.size = size;
    page.by_order_.clear();
    for (int64_t orders = next(); orders > 0 && in; --orders) {
      std::vector<Landmark>& passed = page.by_order_[next()];
      for (int64_t count = next(); count > 0 && in; --count) {
        passed.push_back({next(), next(), next()});
      }
    }
  }
}

}  // namespace sx::data
