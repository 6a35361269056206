// Derives a key-value cache from a model's graph. No model has code for one.
#pragma once

#include <optional>

#include "core/ir/graph.hpp"

namespace sx::sample {

struct CachedModel {
  // They start as zeros, and are the same whatever the number of tokens.
  std::vector<Type> caches;

  // From (caches..., weights..., ids[1 count], positions i32[count], slots i32[count]) to the next
  // caches, then the logits if asked for. A token's slot is its position, or -1 to leave no trace.
  ir::Graph graph;

  // From (weights...) to a bool[]: whether some query may see a later key. If so, `graph` is wrong.
  ir::Graph looks_ahead;
};

// `model` is from (weights..., ids[1 length]) to logits[1 length vocab]. There is no result if
// positions meet other than in attention and running sums.
std::optional<CachedModel> derive_cache(const sx_graph& model, int64_t count, bool with_logits);

}  // namespace sx::sample
