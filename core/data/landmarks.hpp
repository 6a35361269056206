// What reading has shown about a stream, so that it can be entered in the middle: in a later epoch,
// or after a resume. Landmarks are facts about the data. They stay true however far ahead reading
// has run, and without them every source gives the same records, only later.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sx::data {

struct Landmark {
  int64_t position = 0;  // a record or token of the stream
  int64_t offset = 0;    // where that starts in what the stream is made from
  int64_t number = 0;    // of its line, where that is needed
};

class Landmarks {
 public:
  // Keeps `landmark` if its offset or position is far enough beyond the last one's.
  void pass(const Landmark& landmark);

  // The last at or before `position`, which may be the start.
  Landmark before(int64_t position) const;

  // From now on, the stream is read in this order. The landmarks of the order before it are kept,
  // since training may still be there.
  void reorder(int64_t key);

  std::optional<int64_t> size;

 private:
  friend class Atlas;

  int64_t order_ = 0;
  std::map<int64_t, std::vector<Landmark>> by_order_;
};

// A number in a saved position. Sets the failbit if it is below `least`, or beyond belief.
int64_t read_count(std::istream& in, int64_t least = 0);

// The landmarks of all a loader's sources, in the order that they were opened.
class Atlas {
 public:
  Landmarks& add() { return pages_.emplace_back(); }

  void save(std::ostream& out) const;
  void restore(std::istream& in);  // sets its failbit if the text does not fit

 private:
  std::deque<Landmarks> pages_;
};

}  // namespace sx::data
