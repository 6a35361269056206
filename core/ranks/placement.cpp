#include "core/ranks/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "core/ranks/launcher.hpp"
#include "support/resources.hpp"

namespace sx::ranks {
namespace {

struct Cpus {
  explicit Cpus(pid_t process) { sched_getaffinity(process, sizeof mask, mask.data()); }

  int64_t count() const { return CPU_COUNT_S(sizeof mask, mask.data()); }
  std::string bytes() const { return {reinterpret_cast<const char*>(mask.data()), sizeof mask}; }

  std::array<cpu_set_t, 8> mask{};  // one set has room for only 1024 CPUs
};

struct Peers {
  int64_t count, before;
};

// The ranks that give the same key, this one included.
Peers peers_with(Group& group, const std::string& key) {
  const size_t own = std::hash<std::string>()(key);
  const std::vector<size_t> all = group.gather<size_t>({own});
  return {std::ranges::count(all, own), std::count(all.begin(), all.begin() + group.rank(), own)};
}

}  // namespace

// Left to itself, mpirun binds each of two ranks to one core, however many there are.
Placement place(Group& group) {
  const Peers neighbours = peers_with(group, host_name());
  if (is_bound_by_default()) {
    const Cpus all(getppid());
    if (Cpus(0).count() < all.count() / neighbours.count)
      sched_setaffinity(0, sizeof all.mask, all.mask.data());
  }
  const Peers sharers = peers_with(group, host_name() + Cpus(0).bytes());
  return {uint32_t(neighbours.before), uint32_t(neighbours.count),
          std::max(1U, support::usable_cpus() / uint32_t(sharers.count))};
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace sx::ranks
