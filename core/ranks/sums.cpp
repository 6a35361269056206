#include "core/ranks/sums.hpp"

#include <utility>

namespace sx::ranks {
namespace {

// Enough to hide a network's latency, and little to wait for once the backward pass has ended.
constexpr int64_t bucket_elements = 4 << 20;

std::vector<Type> types_of(const ir::Builder& builder, const ir::Ids& tensors) {
  std::vector<Type> types;
  for (const Id tensor : tensors) types.push_back(builder.type(tensor));
  return types;
}

int64_t elements_of(const ir::Builder& builder, const ir::Ids& tensors) {
  int64_t count = 0;
  for (const Id tensor : tensors) count += builder.type(tensor).count();
  return count;
}

}  // namespace

ir::Ids sum(ir::Builder& builder, const ir::Ids& tensors) {
  const Type scalar(SX_F32, {});
  std::vector<Type> types = types_of(builder, tensors);
  types.push_back(scalar);
  ir::Ids sums = builder.native(sum_name, types, tensors, {});
  const Id faults = sums.back();
  sums.pop_back();
  const Id is_sound = builder.pointwise(SX_EQUAL, {faults, builder.full(scalar, 0)});
  const Id zero = builder.check(faults, is_sound, std::string(peer_fault_message));
  sums[0] = builder.pointwise(SX_ADD, {sums[0], builder.broadcast(zero, types[0].shape())});
  return sums;
}

void Buckets::add(Id tensor) {
  filling_.push_back(tensor);
  if (elements_of(builder_, filling_) >= bucket_elements) start();
}

void Buckets::start() {
  if (filling_.empty()) return;
  const Type bucket(SX_F32, {elements_of(builder_, filling_)});
  const Id started = builder_.native(start_name, {bucket}, filling_, {})[0];
  started_.emplace_back(started, std::exchange(filling_, {}));
}

std::unordered_map<Id, Id> Buckets::wait() {
  std::unordered_map<Id, Id> sum_of;
  for (const auto& [bucket, tensors] : started_) {
    const ir::Ids sums = builder_.native(wait_name, types_of(builder_, tensors), {bucket}, {});
    for (size_t i = 0; i < tensors.size(); ++i) sum_of[tensors[i]] = sums[i];
  }
  return sum_of;
}

int64_t bytes_sent(const sx_graph& graph, int64_t ranks) {
  int64_t summed = 0;
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (!is_native(node)) continue;
    if (const std::string_view name = node.name; name != start_name && name != sum_name) continue;
    for (const Id operand : operands(node)) summed += type_at(graph, operand).bytes();
  }
  return 2 * summed * (ranks - 1) / ranks;
}

}  // namespace sx::ranks
