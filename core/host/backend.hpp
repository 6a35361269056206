// A back end, and the kernel packs that it runs with.
#pragma once

#include <sexpgpu/abi.h>

#include <functional>
#include <vector>

namespace sx::host {

// Hears of each kernel that a pack makes, and whether it is used or has failed its trial.
using ClaimWatcher = std::function<void(const sx_pack&, bool is_used)>;

struct Backend {
  const sx_backend* table;
  std::vector<const sx_pack*> packs;  // in the order that they are asked
  ClaimWatcher on_claim;              // or null
  bool guards_kernels = false;        // whether the packs' kernels are checked for stray writes
};

// Answers a back end's offers, and leaves `claim` alone if no pack takes the node.
class Claimer {
 public:
  virtual ~Claimer() = default;
  virtual void claim(const sx_offer& offer, sx_claim& claim) = 0;
};

}  // namespace sx::host
