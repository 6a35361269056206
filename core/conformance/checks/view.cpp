#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

void views_on_every_dtype(const Target& device) {
  for (const sx_dtype dtype : all_dtypes) {
    Case c;
    const Term x = c.small({3, 5, 17}, dtype);
    c.expect("reshape", c.reshape(x, {17, 15}));
    c.expect("transpose", c.transpose(x, {2, 0, 1}));
    c.expect("broadcast", c.broadcast(c.small({3, 1, 17}, dtype), {2, 3, 7, 17}));
    c.expect("broadcast last", c.broadcast(c.small({7, 1}, dtype), {7, 65}));
    c.expect("slice", c.slice(x, {1, 0, 2}, {2, 5, 15}));
    c.expect("pad", c.pad(x, {0, 2, 3}, {4, 7, 33}));
    c.expect("flip", c.flip(x, 2));
    expect_agreement(device, c);
  }
}

void every_transpose_of_four_axes(const Target& device) {
  Case c;
  const Term x = c.small({2, 17, 3, 5});
  Shape axes{0, 1, 2, 3};
  do {
    c.expect(to_string(axes), c.transpose(x, axes));
  } while (std::next_permutation(axes.begin(), axes.end()));
  expect_agreement(device, c);
}

void chains_of_views(const Target& device) {
  Case c;
  const Term x = c.small({6, 35});
  const Id turned = c.transpose(x, {1, 0});
  c.expect("reshape across a transpose", c.reshape(turned, {14, 15}));
  c.expect("and back", c.transpose(c.reshape(turned, {10, 21}), {1, 0}));
  c.expect("reshape of a slice", c.reshape(c.slice(x, {1, 2}, {4, 30}), {8, 15}));
  c.expect("slice of a reshape", c.slice(c.reshape(x, {210}), {33}, {67}));
  c.expect("reshape of a broadcast", c.reshape(c.broadcast(x, {3, 6, 35}), {9, 70}));
  c.expect("flips", c.flip(c.reshape(c.flip(x, 0), {10, 21}), 1));
  c.expect("one element", c.reshape(c.slice(x, {5, 34}, {1, 1}), {}));
  c.expect("rank eight", c.transpose(c.reshape(c.small({384}), {2, 2, 2, 3, 2, 2, 2, 2}),
                                     {7, 0, 6, 1, 5, 2, 4, 3}));
  expect_agreement(device, c);
}

void padding_is_zero_whatever_it_surrounds(const Target& device) {
  Case c;
  const Term x = c.small({5, 15});
  const Term padded = c.term(c.pad(x + 9.0, {1, 3}, {8, 19}));
  c.expect("of arithmetic", padded);
  c.expect("in arithmetic", padded + 1.0);
  c.expect("of a quotient", c.pad(x.filled(1) / x, {0, 1}, {5, 17}), rounding);
  c.expect("of a constant", c.pad(x.filled(2), {1, 1}, {7, 17}));
  c.expect("twice", c.pad(padded, {1, 0}, {9, 21}));
  c.expect("sliced", c.slice(padded, {0, 10}, {3, 9}));
  c.expect("only padding", c.slice(padded, {6, 0}, {2, 19}));
  c.expect("reshaped", c.reshape(padded, {4, 38}));
  const Id line = c.reshape(c.slice(padded, {0, 0}, {7, 17}), {119});
  for (const int64_t start : {1, 3, 6, 13})
    c.expect("in a line, from " + std::to_string(start), c.pad(line, {start}, {137}));
  c.expect("reduced", c.reduce(SX_MAX, -padded, {8, 1}));
  c.expect("joined",
           c.term(c.pad(x, {0, 0}, {5, 32})) + c.term(c.pad(c.small({5, 17}), {0, 15}, {5, 32})));
  expect_agreement(device, c);
}

void one_value_read_in_several_layouts(const Target& device) {
  Case c;
  const Term x = c.small({33, 33}) * c.small({33, 33});
  c.expect("with its transpose", x + c.term(c.transpose(x, {1, 0})));
  c.expect("with its flip", x - c.term(c.flip(x, 1)));
  c.expect("shifted", c.term(c.slice(x, {0, 1}, {33, 32})) - c.term(c.slice(x, {0, 0}, {33, 32})));
  c.expect("itself", x);
  expect_agreement(device, c);
}

void gather_and_scatter_with_repeated_and_stray_ids(const Target& device) {
  for (const sx_dtype dtype : all_dtypes) {
    Case c;
    for (const sx_dtype of_ids : {SX_I32, SX_I64, SX_U8}) {
      const Term table = c.small({7, 17}, dtype), ids = c.whole({of_ids, {3, 11}}, -2, 9);
      const std::string label = " by " + std::string(name_of(of_ids));
      c.expect("gather" + label, c.gather(table, ids));
      if (dtype == SX_BOOL) continue;
      c.expect("scatter" + label, c.scatter_add(table, ids, c.small({3, 11, 17}, dtype)));
    }
    expect_agreement(device, c);
  }
}

void gather_and_scatter_of_every_rank(const Target& device) {
  Case c;
  const std::vector<std::pair<Shape, Shape>> tables_and_ids{
      {{5}, {}},       {{67}, {65}},           {{1, 1}, {3}},
      {{4, 3, 5}, {}}, {{4, 3, 5}, {2, 1, 3}}, {{65, 128}, {768}}};
  for (const auto& [of_table, of_ids] : tables_and_ids) {
    const Term table = c.small(of_table), ids = c.whole({SX_I32, of_ids}, 0, of_table[0] - 1);
    const Term rows = c.term(c.gather(table, ids));
    const std::string label = to_string(of_table) + " by " + to_string(of_ids);
    c.expect("gather " + label, rows + 1.0);
    c.expect("scatter " + label, c.scatter_add(table.filled(0), ids, rows * c.small(rows.shape())));
  }
  expect_agreement(device, c);
}

void gather_and_scatter_among_other_nodes(const Target& device) {
  Case c;
  const Term table = c.small({9, 19}), ids = c.whole({SX_I32, {19}}, -1, 19);
  const Term far = c.given({{SX_I64, {4}}, {INT64_MIN, INT64_MAX, int64_t{1} << 32, 3}});
  c.expect("far ids", c.gather(table, far));
  c.expect("far updates", c.scatter_add(table, far, c.small({4, 19})));
  c.expect("computed table", c.gather(table + 1.0, ids - 2.0));
  c.expect("transposed table", c.gather(c.transpose(table, {1, 0}), ids));
  c.expect("gathered ids", c.gather(table, c.gather(ids, ids)));
  c.expect("summed", c.reduce(SX_SUM, c.gather(table, ids), {19, 1}));
  const Term once = c.term(c.scatter_add(table * 2.0, ids, c.broadcast(c.small({19}), {19, 19})));
  c.expect("scattered twice", c.scatter_add(once, c.flip(ids, 0), c.gather(once, ids)));
  c.expect("read between", once + 1.0);
  expect_agreement(device, c);
}

constexpr Check table[] = {
    {"views on every dtype", views_on_every_dtype},
    {"every transpose of four axes", every_transpose_of_four_axes},
    {"chains of views", chains_of_views},
    {"padding is zero whatever it surrounds", padding_is_zero_whatever_it_surrounds},
    {"one value read in several layouts", one_value_read_in_several_layouts},
    {"gather and scatter with repeated and stray ids",
     gather_and_scatter_with_repeated_and_stray_ids},
    {"gather and scatter of every rank", gather_and_scatter_of_every_rank},
    {"gather and scatter among other nodes", gather_and_scatter_among_other_nodes}};

}  // namespace

std::span<const Check> view_checks() { return table; }

}  // namespace sx::conformance
