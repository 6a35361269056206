// Takes a back end's offers to the kernel packs, and owns the kernels that they make.
#pragma once

#include <deque>
#include <memory>
#include <sexpgpu/graph.hpp>

#include "core/host/device.hpp"

namespace sx::host {

// Throws unless each native node has a pack for this back end, which may never offer it.
void expect_kernels(const Backend& backend, const sx_graph& graph);

class Packs : public Claimer {
 public:
  // Without `will_run`, a plan is only being described.
  Packs(Backend backend, DeviceOptions options, bool will_run);

  void claim(const sx_offer& offer, sx_claim& claim) override;

 private:
  struct Claimed {
    static sx_status run(sx_kernel* self, const sx_call* arguments, const sx_error* error);

    const sx_pack* pack;
    std::unique_ptr<sx_kernel, void (*)(sx_kernel*)> kernel;
    std::string summary;
    std::vector<int64_t> guarded_result_bytes;  // empty if it runs without guards
    int64_t workspace_bytes = 0;
  };

  bool ask(const sx_pack& pack, const sx_offer& offer, sx_claim& claim);
  bool passes_trial(const sx_offer& offer, const sx_claim& claim, double tolerance) const;

  Backend backend_;
  DeviceOptions options_;
  bool will_run_;
  std::deque<Claimed> claimed_;
};

}  // namespace sx::host
