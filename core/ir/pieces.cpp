#include "core/ir/pieces.hpp"

namespace sx::ir {
namespace {

constexpr size_t most_pieces_at_once = 8;

struct Piece {
  Shape starts;
  Id value;
};

struct Bounds {
  Shape starts, ends;
};

Bounds bounds_of(const Builder& builder, std::span<const Piece> pieces) {
  Bounds bounds{pieces[0].starts, pieces[0].starts};
  for (const auto& [starts, value] : pieces) {
    for (size_t axis = 0; axis < starts.size(); ++axis) {
      const int64_t end = starts[axis] + builder.type(value).dims[axis];
      bounds.starts[axis] = std::min(bounds.starts[axis], starts[axis]);
      bounds.ends[axis] = std::max(bounds.ends[axis], end);
    }
  }
  return bounds;
}

Shape offsets_from(const Shape& origin, Shape place) {
  std::ranges::transform(place, origin, place.begin(), std::minus{});
  return place;
}

Id sum_within(Builder& builder, std::span<const Piece> pieces, const Bounds& bounds) {
  const auto padded = [&](const Piece& piece) {
    return builder.pad(piece.value, offsets_from(bounds.starts, piece.starts),
                       offsets_from(bounds.starts, bounds.ends));
  };
  Id sum = padded(pieces[0]);
  for (const Piece& piece : pieces.subspan(1))
    sum = builder.pointwise(SX_ADD, {sum, padded(piece)});
  return sum;
}

}  // namespace

Id sum_of_padded(Builder& builder, const Ids& pads) {
  const OriginScope scope(builder, builder.node(pads[0]).origin);
  const Shape whole = builder.type(pads[0]).shape();
  std::vector<Piece> pieces;
  for (const Id pad : pads) {
    const auto starts = attributes(builder.node(pad));
    pieces.push_back({{starts.begin(), starts.end()}, builder.node(pad).operands[0]});
  }
  if (pieces.size() > most_pieces_at_once) std::ranges::stable_sort(pieces, {}, &Piece::starts);
  while (pieces.size() > most_pieces_at_once) {
    std::vector<Piece> sums;
    for (std::span<const Piece> rest = pieces; !rest.empty();) {
      const auto neighbours = rest.first(std::min(rest.size(), most_pieces_at_once));
      const Bounds bounds = bounds_of(builder, neighbours);
      sums.push_back({bounds.starts, sum_within(builder, neighbours, bounds)});
      rest = rest.subspan(neighbours.size());
    }
    pieces = std::move(sums);
  }
  return sum_within(builder, pieces, {Shape(whole.size()), whole});
}

}  // namespace sx::ir
