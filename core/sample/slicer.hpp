// Rewrites a computation over all the positions of a sequence into one over a few of them.
#pragma once

#include <map>
#include <optional>
#include <unordered_set>

#include "core/ir/builder.hpp"

namespace sx::sample {

// Thrown where a position needs other positions in a way that no rule covers.
struct MixesPositions : std::exception {};

// Some of a tensor's axes run along the sequence. Its rows are its slices along one of those.
class Slicer {
 public:
  // `positions` is i32[count]. `sources` are what `output` depends on that is known only by rows.
  Slicer(ir::Builder& builder, Id positions, Id output, const ir::Ids& sources);
  virtual ~Slicer() = default;

  void give(Id x, int axis, Id its_rows) { rows_[{x, axis}] = its_rows; }

  // x, with only the wanted positions along `axis`.
  Id rows(Id x, int axis);

 protected:
  // The rows of a node that varies and that mixes positions.
  virtual Id mixed_rows(const sx_node&, int) { throw MixesPositions(); }

  // Whether x depends on a source. The rest is known whole.
  bool varies(Id x) const { return varying_.contains(x); }

  // The axis of an operand that becomes `axis` of the node, position for position.
  static constexpr int whole = -1;  // every row needs all of the operand
  std::optional<int> operand_axis(const sx_node& node, size_t operand, int axis) const;

  Id pick(Id x, int axis);  // the rows of what is known whole
  Id shortened(const sx_node& node, int axis, const ir::Ids& operands);

  // Exchanges `axis` with the first, and so undoes itself.
  Id swap_first(Id x, int axis);

  ir::Builder& builder_;
  const Id positions_;

 private:
  Id compute_rows(Id x, int axis);

  std::unordered_set<Id> varying_;
  std::map<std::pair<Id, int>, Id> rows_;
};

}  // namespace sx::sample
