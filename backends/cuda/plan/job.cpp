#include "backends/cuda/plan/job.hpp"

#include "backends/cuda/codegen/blocks.hpp"

namespace sx::cuda {

using namespace backend;

BufferId add_temporary(Buffers& buffers, int64_t bytes) {
  buffers.push_back({Buffer::Place::arena, bytes});
  return BufferId(buffers.size()) - 1;
}

std::vector<Store*> stores_of(Kernel& kernel) {
  std::vector<Store*> stores;
  if (auto* cumsum = std::get_if<Cumsum>(&kernel.work)) stores.push_back(&cumsum->store);
  if (auto* sweep = std::get_if<Sweep>(&kernel.work)) {
    for (Store& store : sweep->stores) stores.push_back(&store);
    for (Store& store : sweep->row_stores) stores.push_back(&store);
  }
  return stores;
}

std::vector<BufferId> written_by(const Job& job) {
  if (job.step.kind != Step::Kind::launch) return job.step.buffers;
  std::vector<BufferId> written;
  const auto add = [&](int argument) { written.push_back(job.step.buffers[argument]); };
  if (job.matmul) add(job.matmul->result.argument);
  if (const auto* scatter = std::get_if<Scatter>(&job.kernel.work)) add(scatter->table);
  if (const auto* cumsum = std::get_if<Cumsum>(&job.kernel.work)) add(cumsum->store.argument);
  if (const auto* sweep = std::get_if<Sweep>(&job.kernel.work)) {
    for (const Store& store : sweep->stores) add(store.argument);
    for (const Store& store : sweep->row_stores) add(store.argument);
    for (const BlockFold& fold : sweep->column_folds) add(fold.argument);
    for (const BlockFold& fold : sweep->total_folds) add(fold.argument);
  }
  return written;
}

void refit_block(Kernel& kernel) {
  auto* sweep = std::get_if<Sweep>(&kernel.work);
  if (sweep != nullptr && sweep->column_folds.empty() && sweep->total_folds.empty())
    sweep->block = choose_block(kernel);
}

}  // namespace sx::cuda
