// What a launcher such as mpirun or srun tells its processes through their environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sx::ranks {

struct Launch {
  std::string variable;  // that gives `ranks`
  int64_t ranks;
};

// Nothing for a process on its own. Slurm's single task is one, and so needs no MPI.
std::optional<Launch> find_launch();

// Whether the launcher has left MPI a way to find the other ranks, which plain srun does not.
bool offers_pmi();

// Whether mpirun has bound this process to some of the CPUs without being asked to.
bool is_bound_by_default();

}  // namespace sx::ranks
