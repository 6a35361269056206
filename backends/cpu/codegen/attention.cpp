// Attention, a block of queries against a chunk of keys at a time, so that the whole matrix of
// scores never exists. Scores are held as [key, query]: the softmax then runs down the lanes, with
// no work across them. A chunk that the mask hides entirely is skipped.
#include <cmath>

#include "backends/cpu/codegen/math.hpp"
#include "backends/cpu/codegen/operations.hpp"
#include "backends/cpu/codegen/pack.hpp"

namespace sx::cpu {
namespace {

using namespace backend;
using enum Scalar;

constexpr ExprId head = axis::segment, query = axis::row, key = axis::depth, feature = axis::column;

// At a time. The scores and their gradients stay in the first-level cache.
constexpr int64_t most_queries = 48, most_keys = 128, most_scores = 4096;

class AttentionWriter {
 public:
  AttentionWriter(Writer& writer, const Attention& work)
      : writer_(writer),
        f_(writer.function),
        work_(work),
        width_(writer.machine.lanes),
        tile_{writer.machine.registers < 32 ? 6 : 8, 2},
        block_(choose_query_block()),
        chunk_(choose_key_chunk()),
        query_lanes_(int(std::gcd(block_, 2 * width_))),
        features_(round_up(writer.extent(feature), width_)),
        scale_(1 / std::sqrt(double(writer.extent(feature)))),
        keys_(by_feature(writer.extent(key))),
        values_(by_feature(writer.extent(key))),
        query_rows_(by_feature(block_)),
        queries_(by_query(features_)),
        scores_(by_query(chunk_)),
        sums_(by_query(features_)),
        statistics_(by_query(2)) {}

  int64_t write_forward() {
    const int64_t blocks = divide_up(writer_.extent(query), block_);
    const Value which_head = writer_.task() / blocks;
    bind_head(which_head);
    writer_.unless_in_scratch(which_head, [&] { pack_keys(); });
    const Range queries = writer_.all(query).part(writer_.task() % blocks * block_, block_);
    start_block(queries);
    fill(writer_, statistics_.start, block_, -HUGE_VAL);
    fill(writer_, statistics_.start + block_, block_, 0);
    each_chunk(queries, writer_.all(key), [&](const Range& keys) {
      score(keys_, queries_, scores_, keys, queries);
      each_queries(queries, [&](Scope& lanes, const Value& i) { update_softmax(lanes, i, keys); });
      add_to_sums(values_, scores_, keys, queries);
    });
    each_queries(queries, [&](Scope& lanes, const Value& i) {
      const Value total = load(statistics_.at(1, i));
      const Value is_empty = equal(total, 0.0);
      const Value logarithm = log(total);
      lanes.store(work_.results[1], select(is_empty, 0.0, load(statistics_.at(0, i)) + logarithm));
      scale_sums(i, select(is_empty, 0.0, 1.0 / total));
    });
    store_sums(work_.results[0], queries, 1);
    return head_count() * blocks;
  }

  // A task is a whole head. Where that would leave threads idle, the queries' gradients and the
  // keys' are separate tasks, which repeats two products of five but changes no sum's order.
  int64_t write_backward() {
    const BackwardScratch scratch{by_feature(writer_.extent(key)), by_feature(writer_.extent(key)),
                                  by_feature(block_), by_query(features_), by_query(chunk_)};
    const int64_t query_parts = divide_up(writer_.extent(query), block_);
    if (3 * head_count() >= 2 * int64_t{writer_.machine.threads} || query_parts == 1) {
      bind_head(writer_.task());
      pack_keys();
      differentiate(scratch, writer_.all(query), writer_.all(key), {true, true});
      return head_count();
    }
    const int64_t key_part = 2 * chunk_;
    const int64_t parts = query_parts + divide_up(writer_.extent(key), key_part);
    const Value which_head = writer_.task() / parts;
    const Value part = writer_.task() % parts;
    bind_head(which_head);
    writer_.unless_in_scratch(which_head, [&] { pack_keys(); });
    f_.when(part < query_parts, [&] {
      const Range queries = writer_.all(query).part(part * block_, block_);
      differentiate(scratch, queries, writer_.all(key), {.of_queries = true});
    });
    f_.when(query_parts <= part, [&] {
      const Range keys = writer_.all(key).part((part - query_parts) * key_part, key_part);
      differentiate(scratch, writer_.all(query), keys, {.of_keys = true});
    });
    return head_count() * parts;
  }

 private:
  // A larger block makes deeper products for the keys' gradients, but wastes more at a causal
  // mask's edge.
  int64_t choose_query_block() const {
    const int64_t queries = writer_.extent(query);
    const int64_t panels = std::max(std::min(queries / 32, most_queries) / panel(), int64_t{1});
    return std::min(panels * panel(), round_up(queries, width_));
  }

  int64_t choose_key_chunk() const {
    const int64_t keys = std::min({writer_.extent(key) / 16, most_keys, most_scores / block_});
    return round_up(std::max(keys / block_, int64_t{1}) * block_, tile_.rows);
  }

  struct BackwardScratch {
    Matrix key_gradients, value_gradients, gradient_rows, gradients, score_gradients;
  };
  struct Gradients {
    bool of_queries = false, of_keys = false;
  };

  void differentiate(const BackwardScratch& scratch, const Range& all_queries,
                     const Range& all_keys, Gradients wanted) {
    const Attention::Backward& backward = work_.backward.value();
    const Matrix key_gradients = scratch.key_gradients.from(all_keys.begin, 0);
    const Matrix value_gradients = scratch.value_gradients.from(all_keys.begin, 0);
    if (wanted.of_keys) {
      const Value count = (all_keys.end - all_keys.begin) * features_;
      fill(writer_, key_gradients.start, count, 0);
      fill(writer_, value_gradients.start, count, 0);
    }
    f_.loop(all_queries, block_, [&](const Value& first) {
      const Range queries = all_queries.part(first, block_);
      start_block(queries);
      pack_rows(backward.out_gradient, {query, queries}, scratch.gradient_rows);
      transpose(writer_, scratch.gradient_rows, scratch.gradients, block_, features_);
      write_mean_gradients(backward.out, scratch.gradient_rows, queries);
      each_chunk(queries, all_keys, [&](const Range& keys) {
        score(keys_, queries_, scores_, keys, queries);
        score(values_, scratch.gradients, scratch.score_gradients, keys, queries);
        each_queries(queries, [&](Scope& lanes, const Value& i) {
          differentiate_softmax(lanes, i, keys, backward.lse, scratch.score_gradients);
        });
        if (wanted.of_keys) {
          add_to_keys(scores_, scratch.gradient_rows, scratch.value_gradients, keys, queries);
          add_to_keys(scratch.score_gradients, query_rows_, scratch.key_gradients, keys, queries);
        }
        if (wanted.of_queries) add_to_sums(keys_, scratch.score_gradients, keys, queries);
      });
      if (wanted.of_queries) store_sums(work_.results[0], queries, scale_);
    });
    if (!wanted.of_keys) return;
    store_rows(work_.results[1], {key, all_keys}, key_gradients, scale_);
    store_rows(work_.results[2], {key, all_keys}, value_gradients, 1);
  }

  Matrix by_feature(int64_t rows) { return {writer_.allocate_floats(rows * features_), features_}; }
  Matrix by_query(int64_t rows) { return {writer_.allocate_floats(rows * block_), block_}; }
  Value load(const Value& from) { return f_.load(f32, from, {query_lanes_, query_lanes_}); }
  Value load_features(const Value& from) { return f_.load(f32, from, {width_, width_}); }
  Value zeros() { return spread(f_.constant(f32, 0.0), width_); }
  int64_t panel() const { return int64_t{tile_.vectors} * width_; }
  int64_t head_count() const { return writer_.extent(axis::batch) * writer_.extent(head); }

  void bind_head(const Value& number) {
    writer_.scope.bind(axis::batch, number / writer_.extent(head));
    writer_.scope.bind(head, number % writer_.extent(head));
    for (const Store& store : work_.results) writer_.scope.argument(store.argument);
  }

  void pack_rows(ExprId expr, const Direction& rows, const Matrix& to) {
    pack(writer_, expr, rows, {feature, writer_.all(feature)},
         [&](const Value& i, const Value& j) { return to.at(i, j); });
  }

  void pack_keys() {
    pack_rows(work_.key, {key, writer_.all(key)}, keys_);
    pack_rows(work_.value, {key, writer_.all(key)}, values_);
  }

  void start_block(const Range& queries) {
    pack_rows(work_.query, {query, queries}, query_rows_);
    transpose(writer_, query_rows_, queries_, block_, features_);
    fill(writer_, sums_.start, features_ * block_, 0);
  }

  // These give their bodies positions within the block or chunk.
  void each_queries(const Range& queries, const Scope::Body& body) {
    Scope(writer_.scope)
        .each_vector(query, queries, query_lanes_,
                     [&](Scope& lanes, const Value& at) { body(lanes, at - queries.begin); });
  }

  static void each_key(Scope& lanes, const Range& keys, const Scope::Body& body) {
    lanes.each(key, keys, [&](Scope& pair, const Value& at) { body(pair, at - keys.begin); });
  }

  Value sees_any(Scope lanes, const Range& keys) {
    const Variable seen(f_, spread(f_.constant(i1, 0), query_lanes_));
    each_key(lanes, keys, [&](Scope& pair, const Value&) {
      const Value visible = pair[work_.mask];
      seen.set(seen.get() | visible);
    });
    return any_lane(seen.get());
  }

  void each_chunk(const Range& queries, const Range& all_keys,
                  const std::function<void(const Range& keys)>& body) {
    f_.loop(all_keys, chunk_, [&](const Value& first) {
      const Range keys = all_keys.part(first, chunk_);
      const Variable is_seen(f_, f_.constant(i1, 0));
      each_queries(queries, [&](Scope& lanes, const Value&) {
        f_.when(!is_seen.get(), [&] { is_seen.set(sees_any(lanes, keys)); });
      });
      f_.when(is_seen.get(), [&] { body(keys); });
    });
  }

  // to[key, query] = rows[key, :] . columns[:, query]
  void score(const Matrix& rows, const Matrix& columns, const Matrix& to, const Range& keys,
             const Range& queries) {
    multiply(
        writer_,
        {rows.from(keys.begin, 0), columns, to, panel(), keys, queries, writer_.extent(feature), 0},
        tile_);
  }

  // sums[feature, query] += rows[:, feature] . weights[:, query]
  void add_to_sums(const Matrix& rows, const Matrix& weights, const Range& keys,
                   const Range& queries) {
    multiply(writer_,
             {rows.from(keys.begin, 0).transposed(), weights, sums_, panel(), writer_.all(feature),
              queries, keys.end - keys.begin, 1},
             tile_);
  }

  // to[key, feature] += weights[key, :] . rows[:, feature]
  void add_to_keys(const Matrix& weights, const Matrix& rows, const Matrix& to, const Range& keys,
                   const Range& queries) {
    multiply(writer_,
             {weights, rows, to.from(keys.begin, 0), panel(), keys, writer_.all(feature),
              queries.end - queries.begin, 1},
             tile_);
  }

  void scale_sums(const Value& i, const Value& factor) {
    f_.loop(writer_.all(feature), 1, [&](const Value& row) {
      const Value place = sums_.at(row, i);
      f_.store(load(place) * factor, place);
    });
  }

  // The statistics are each query's greatest score so far, and its sum of weights relative to that.
  void update_softmax(Scope& lanes, const Value& i, const Range& keys) {
    const Value old_peak = load(statistics_.at(0, i));
    const Variable peak(f_, old_peak);
    each_key(lanes, keys, [&](Scope& pair, const Value& j) {
      const Value place = scores_.at(j, i);
      const Value scaled = load(place) * scale_;
      const Value score = select(pair[work_.mask], scaled, -HUGE_VAL);
      f_.store(score, place);
      peak.set(at_least(peak.get(), score));
    });
    const Value new_peak = peak.get();
    const Value base = select(equal(new_peak, -HUGE_VAL), 0.0, new_peak);
    const Value decay = exp(old_peak - base);
    const Variable total(f_, load(statistics_.at(1, i)) * decay);
    each_key(lanes, keys, [&](Scope& pair, const Value& j) {
      const Value place = scores_.at(j, i);
      const Value weight = exp(load(place) - base);
      total.set(total.get() + weight);
      f_.store(weight * pair[work_.keep], place);
    });
    f_.store(new_peak, statistics_.at(0, i));
    const Value new_total = total.get();
    f_.store(new_total, statistics_.at(1, i));
    scale_sums(i, decay);
  }

  // Each query's out . out-gradient is the weighted mean of its weights' gradients.
  void write_mean_gradients(ExprId out, const Matrix& gradient_rows, const Range& queries) {
    Scope(writer_.scope).each(query, queries, [&](Scope& in_row, const Value& row) {
      const Value i = row - queries.begin;
      const Variable sum(f_, zeros());
      in_row.each_vector(feature, writer_.all(feature), width_,
                         [&](Scope& element, const Value& j) {
                           const Value gradient = load_features(gradient_rows.at(i, j));
                           const Value term = gradient * element[out];
                           const Value counted = select(f_.mask(element.lanes()), term, 0.0);
                           sum.set(sum.get() + counted);
                         });
      const Value mean = fold_lanes(SX_SUM, sum.get());
      f_.store(mean, statistics_.at(0, i));
    });
  }

  // Turns scores into weights, and the weights' gradients into the scores'.
  void differentiate_softmax(Scope& lanes, const Value& i, const Range& keys, ExprId lse,
                             const Matrix& gradients) {
    const Value mean = load(statistics_.at(0, i));
    each_key(lanes, keys, [&](Scope& pair, const Value& j) {
      const Value score = scores_.at(j, i);
      const Value gradient = gradients.at(j, i);
      const Value scaled = load(score) * scale_;
      const Value unmasked = exp(scaled - pair[lse]);
      const Value weight = select(pair[work_.mask], unmasked, 0.0);
      const Value keep = pair[work_.keep];
      f_.store(weight * keep, score);
      f_.store(weight * (load(gradient) * keep - mean), gradient);
    });
  }

  void store_rows(const Store& store, const Direction& rows, const Matrix& from, double factor) {
    Scope(writer_.scope).each(rows.variable, rows.range, [&](Scope& in_row, const Value& row) {
      in_row.each_vector(
          feature, writer_.all(feature), width_, [&](Scope& element, const Value& j) {
            const Value result = load_features(from.at(row - rows.range.begin, j)) * factor;
            element.store(store, apply(SX_CAST, element.expr(store.value).dtype, {result}));
          });
    });
  }

  void store_sums(const Store& store, const Range& queries, double factor) {
    transpose(writer_, sums_, query_rows_, features_, block_);
    store_rows(store, {query, queries}, query_rows_, factor);
  }

  Writer& writer_;
  Function& f_;
  const Attention& work_;
  int width_;
  Tile tile_;
  int64_t block_, chunk_;  // queries and keys at a time
  int query_lanes_;        // two vectors where they fit, to overlap their exponentials
  int64_t features_;       // padded
  double scale_;
  Matrix keys_, values_, query_rows_, queries_, scores_, sums_, statistics_;
};

}  // namespace

int64_t write(Writer& writer, const Attention& attention) {
  AttentionWriter parts(writer, attention);
  return attention.backward ? parts.write_backward() : parts.write_forward();
}

}  // namespace sx::cpu
