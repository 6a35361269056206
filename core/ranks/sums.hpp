// Nodes that sum f32 tensors over the ranks. Tensors travel together, in a bucket.
#pragma once

#include <unordered_map>

#include "core/ir/builder.hpp"

namespace sx::ranks {

constexpr const char* start_name = SX_COLLECTIVE_PREFIX "start-sum";  // (tensors...) to a bucket
constexpr const char* wait_name = SX_COLLECTIVE_PREFIX "wait";        // (bucket) to the sums
// (tensors...) to their sums, then the number of ranks on which a check has failed.
constexpr const char* sum_name = SX_COLLECTIVE_PREFIX "sum";

// The message of a fault that is only the echo of another rank's.
constexpr std::string_view peer_fault_message = "ranks on which a check has failed";

// Waits for the sums. The first is checked, so that a fault before this on any rank becomes one on
// all of them, and no rank's state changes.
ir::Ids sum(ir::Builder& builder, const ir::Ids& tensors);

// Sums that go on while other work does.
class Buckets {
 public:
  explicit Buckets(ir::Builder& builder) : builder_(builder) {}

  // Starts a bucket when there is enough to fill one.
  void add(Id tensor);
  void start();

  // Each tensor's sum. All must have been started.
  std::unordered_map<Id, Id> wait();

 private:
  ir::Builder& builder_;
  ir::Ids filling_;
  std::vector<std::pair<Id, ir::Ids>> started_;
};

// What each of `ranks` sends in one execution, if the sums go round a ring.
int64_t bytes_sent(const sx_graph& graph, int64_t ranks);

}  // namespace sx::ranks
