#include "backends/cuda/plan/passes.hpp"

namespace sx::cuda {
namespace {

using namespace backend;
using namespace axis;

// The updates of one row wait for each other, so a frequent id would otherwise set the pace.
int64_t count_tables(const Extents& extents) {
  constexpr int64_t most_tables = 32;
  constexpr int64_t least_updates = 256;  // of one table
  return std::min(most_tables, extents[depth] / std::max(least_updates, 4 * extents[row]));
}

// Sets each of the `count` elements of the first buffer.
template <class Element>
Job fill(const Job& scatter, std::vector<BufferId> buffers, int64_t count, const Element& element) {
  const Extents extents{1, 1, 1, count, 1};
  ExprPool pool(extents);
  const Index at = pool.flatten({column});
  const Sweep sweep{.stores = {{0, element(pool, at), at}}};
  Job job{{.kind = Step::Kind::launch, .buffers = std::move(buffers), .nodes = scatter.step.nodes},
          {extents, sweep, pool.exprs()}};
  refit_block(job.kernel);
  return job;
}

}  // namespace

Jobs split_scatters(const Jobs& jobs, Buffers& buffers) {
  Jobs out;
  for (Job job : jobs) {
    const auto* scatter = std::get_if<Scatter>(&job.kernel.work);
    const int64_t tables = scatter != nullptr ? count_tables(job.kernel.extents) : 0;
    if (tables < 2) {
      out.push_back(std::move(job));
      continue;
    }
    const sx_dtype dtype = job.kernel.exprs[scatter->update].dtype;
    const int64_t count = job.kernel.extents[row] * job.kernel.extents[column];
    const BufferId parts = add_temporary(buffers, tables * count * size_of(dtype));
    const BufferId table = job.step.buffers[scatter->table];
    job.step.buffers[scatter->table] = parts;
    job.kernel.extents[batch] = tables;

    out.push_back(fill(job, {parts}, tables * count,
                       [&](ExprPool& pool, const Index&) { return pool.constant(dtype, 0); }));
    out.push_back(job);
    out.push_back(fill(job, {table, parts}, count, [&](ExprPool& pool, const Index& at) {
      ExprId sum = pool.load(dtype, 0, at);
      for (int64_t part = 0; part < tables; ++part)
        sum = pool.apply(SX_ADD, dtype, {sum, pool.load(dtype, 1, at + Index{part * count})});
      return sum;
    }));
  }
  return out;
}

}  // namespace sx::cuda
