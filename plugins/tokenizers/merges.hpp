// Byte-pair encoding: neighbouring tokens join, in the order that their merges were learnt.
#pragma once

#include <cstdint>
#include <queue>
#include <unordered_map>
#include <vector>

namespace sx::tokenizers {

class Merges {
 public:
  // Ranks below every merge added before it.
  void add(int32_t left, int32_t right, int32_t joined);

  // Joins `ids` until no merge applies, in n log n, since a word may be a megabyte of one letter.
  void apply(std::vector<int32_t>& ids);

 private:
  struct Merge {
    int32_t rank, joined;
  };
  struct Link {
    int64_t previous, next;
  };
  using Candidate = std::pair<int32_t, int64_t>;  // a rank, and the position of the left token

  const Merge* find(const std::vector<int32_t>& ids, int64_t position) const;

  std::unordered_map<uint64_t, Merge> merges_;
  std::vector<Link> links_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates_;
};

}  // namespace sx::tokenizers
