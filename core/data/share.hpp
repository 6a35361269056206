// The records that one of several ranks reads.
#pragma once

#include <algorithm>

#include "core/data/source.hpp"

namespace sx::data {

// Records are dealt out `hand` at a time, to each rank in turn.
struct Deal {
  int64_t ranks = 1;
  int64_t rank = 0;
  int64_t hand = 1;
};

class Share : public Source {
 public:
  explicit Share(Source& whole) : whole_(whole) {}

  bool can_seek() const override { return whole_.can_seek(); }
  int64_t size() override { throw std::logic_error("a share has no epoch"); }

  Run read(int64_t first, int64_t most, Columns& columns) override {
    if (deal.ranks == 1) return whole_.read(first, most, columns);
    const int64_t within = first % deal.hand;
    const int64_t start = (first / deal.hand * deal.ranks + deal.rank) * deal.hand;
    return whole_.read(start + within, std::min(most, deal.hand - within), columns);
  }

  Deal deal;

 private:
  Source& whole_;
};

}  // namespace sx::data
