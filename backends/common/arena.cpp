#include "backends/common/arena.hpp"

#include <set>

namespace sx::backend {
namespace {

class Arena {
 public:
  int64_t size() const { return size_; }

  // The smallest gap that fits, which for a repeated layer is the one that is still in cache.
  int64_t take(int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [gap, offset] = *fit;
      remove_gap(offset);
      if (gap > bytes) add_gap(offset + bytes, gap - bytes);
      return offset;
    }
    const int64_t offset = absorb_gap_before(size_);
    size_ = offset + bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    int64_t end = offset + bytes;
    if (gaps_.contains(end)) end += remove_gap(end);
    offset = absorb_gap_before(offset);
    add_gap(offset, end - offset);
  }

 private:
  void add_gap(int64_t offset, int64_t bytes) {
    gaps_[offset] = bytes;
    by_size_.insert({bytes, offset});
  }

  int64_t remove_gap(int64_t offset) {
    const int64_t bytes = gaps_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  int64_t absorb_gap_before(int64_t end) {
    const auto after = gaps_.lower_bound(end);
    if (after == gaps_.begin()) return end;
    const auto [offset, bytes] = *std::prev(after);
    return offset + bytes == end ? end - remove_gap(offset) : end;
  }

  int64_t size_ = 0;
  std::map<int64_t, int64_t> gaps_;                // offset to bytes
  std::set<std::pair<int64_t, int64_t>> by_size_;  // bytes and offset
};

// A buffer that the step needs for the last time, and reads only at the place that it is writing.
std::optional<BufferId> overwritable(const Plan& plan, const Step& step, BufferId written,
                                     const std::vector<int>& uses_left) {
  if (step.kind != Step::Kind::launch) return {};
  const Kernel& kernel = plan.kernels[step.kernel];
  const auto* sweep = std::get_if<Sweep>(&kernel.work);
  if (sweep == nullptr) return {};
  const auto store = std::ranges::find(sweep->stores, written,
                                       [&](const Store& it) { return step.buffers[it.argument]; });
  if (store == sweep->stores.end()) return {};
  std::map<BufferId, bool> is_read_in_place;
  for (const Expr& expr : kernel.exprs) {
    if (expr.kind != Kind::load) continue;
    is_read_in_place.try_emplace(step.buffers[expr.number], true).first->second &=
        expr.index == store->index &&
        size_of(expr.dtype) == size_of(kernel.exprs[store->value].dtype);
  }
  for (const auto& [id, is_in_place] : is_read_in_place) {
    const Buffer& buffer = plan.buffers[id];
    if (is_in_place && uses_left[id] == 1 && buffer.place == Buffer::Place::arena &&
        buffer.bytes == plan.buffers[written].bytes) {
      return id;
    }
  }
  return {};
}

}  // namespace

void place_buffers(Plan& plan) {
  std::vector<int> uses_left(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const BufferId id : step.buffers) ++uses_left[id];
  }
  Arena shared;
  Arena of_thread;
  const auto arena_of = [&](const Buffer& buffer) -> Arena& {
    return buffer.is_private ? of_thread : shared;
  };
  std::vector<bool> is_placed(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const BufferId id : step.buffers) {
      Buffer& buffer = plan.buffers[id];
      if (buffer.place != Buffer::Place::arena || is_placed[id]) continue;
      if (const auto spent = overwritable(plan, step, id, uses_left)) {
        buffer.at = plan.buffers[*spent].at;
        ++uses_left[*spent];  // its memory now goes back as this buffer's
      } else {
        buffer.at = arena_of(buffer).take(round_up(buffer.bytes, buffer_alignment));
      }
      is_placed[id] = true;
    }
    for (const BufferId id : step.buffers) {
      const Buffer& buffer = plan.buffers[id];
      if (--uses_left[id] == 0 && is_placed[id])
        arena_of(buffer).give_back(buffer.at, round_up(buffer.bytes, buffer_alignment));
    }
  }
  plan.arena_bytes = shared.size();
  plan.private_bytes = of_thread.size();
}

}  // namespace sx::backend
