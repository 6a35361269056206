#include <set>

#include "backends/cuda/plan/passes.hpp"

namespace sx::cuda {
namespace {

using namespace backend;

struct Rows {
  int64_t width, pitch;
};

// The same element once rows are `pitch` apart, if the index plainly says which row it is in.
std::optional<Index> spaced(const Exprs& exprs, Index index, const Rows& rows) {
  int64_t last_column = index.offset % rows.width;
  index.offset = index.offset / rows.width * rows.pitch + last_column;
  if (last_column < 0) return std::nullopt;
  for (auto& [id, factor] : index.factors) {
    if (factor % rows.width == 0) {
      factor = factor / rows.width * rows.pitch;
    } else if (factor < 0 || exprs[id].kind >= Kind::bounded) {
      return std::nullopt;
    } else {
      last_column += factor * (exprs[id].extent - 1);
    }
  }
  return last_column < rows.width ? std::optional(index) : std::nullopt;
}

// Whether the job could follow the buffer's new layout. If not, it is left half changed.
bool respace(Job& job, BufferId buffer, const Rows& rows) {
  if (job.step.kind != Step::Kind::launch) return false;
  std::vector<Index*> indices;
  for (Store* store : stores_of(job.kernel)) {
    if (job.step.buffers[store->argument] == buffer) indices.push_back(&store->index);
  }
  if (std::ranges::count(written_by(job), buffer) != std::ssize(indices)) return false;
  for (Expr& expr : job.kernel.exprs) {
    if (expr.kind == Kind::load && job.step.buffers[expr.number] == buffer)
      indices.push_back(&expr.index);
  }
  for (Index* index : indices) {
    const std::optional<Index> moved = spaced(job.kernel.exprs, *index, rows);
    if (!moved) return false;
    *index = *moved;
  }
  refit_block(job.kernel);
  return true;
}

// The buffers that products read or write as matrices with unaligned rows.
std::map<BufferId, Rows> find_unaligned(const Jobs& jobs) {
  std::map<BufferId, Rows> found;
  for (const Job& job : jobs) {
    const auto* sweep = std::get_if<Sweep>(&job.kernel.work);
    if (sweep == nullptr || !sweep->product) continue;
    const auto note = [&](int64_t argument, sx_dtype dtype, const Index& index) {
      std::set<int64_t> strides;
      for (const auto& term : index.factors) strides.insert(term.second);
      if (strides.size() < 2 || *strides.begin() != 1) return;
      const int64_t width = *std::next(strides.begin());
      const int64_t pitch = pitch_for(width, SX_BF16);  // which aligns eight lanes of any dtype
      if (pitch_for(width, dtype) != width) found[job.step.buffers[argument]] = {width, pitch};
    };
    for (const ExprId id : {sweep->product->a, sweep->product->b}) {
      const Expr& operand = job.kernel.exprs[id];
      if (operand.kind == Kind::load) note(operand.number, operand.dtype, operand.index);
    }
    for (const Store& store : sweep->stores)
      note(store.argument, job.kernel.exprs[store.value].dtype, store.index);
  }
  return found;
}

}  // namespace

void align_rows(Jobs& jobs, Buffers& buffers) {
  for (const auto& [id, rows] : find_unaligned(jobs)) {
    if (buffers[id].place != Buffer::Place::arena || buffers[id].bytes % rows.width != 0) continue;
    std::map<size_t, Job> changed;
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (std::ranges::count(jobs[i].step.buffers, id) != 0) changed[i] = jobs[i];
    }
    const auto follows = [&, id = id, rows = rows](auto& it) {
      return respace(it.second, id, rows);
    };
    if (!std::ranges::all_of(changed, follows)) continue;
    for (auto& [i, job] : changed) jobs[i] = std::move(job);
    buffers[id].bytes = buffers[id].bytes / rows.width * rows.pitch;
  }
}

}  // namespace sx::cuda
