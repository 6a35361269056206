#include "core/ranks/launcher.hpp"

#include <cstdlib>

namespace sx::ranks {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

Launch read(const char* variable) {
  const char* value = std::getenv(variable);
  return {variable, value != nullptr ? std::strtoll(value, nullptr, 10) : 0};
}

}  // namespace

std::optional<Launch> find_launch() {
  if (Launch mpirun = read("OMPI_COMM_WORLD_SIZE"); mpirun.ranks > 0) return mpirun;
  // MPICH's mpiexec and torchrun cannot start Open MPI's ranks, but must not go unnoticed.
  for (const char* variable : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"}) {
    if (Launch other = read(variable); other.ranks > 1) return other;
  }
  if (Launch nodes = read("WORLD_SIZE"); nodes.ranks > 1 && is_set("LOCAL_RANK")) return nodes;
  return std::nullopt;
}

bool offers_pmi() { return is_set("PMIX_RANK") || is_set("PMI_RANK"); }

bool is_bound_by_default() {
  for (const char* asked : {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
                            "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_rmaps_base_mapping_policy",
                            "OMPI_MCA_orte_rankfile"}) {
    if (is_set(asked)) return false;
  }
  return is_set("OMPI_MCA_orte_bound_at_launch");
}

}  // namespace sx::ranks
