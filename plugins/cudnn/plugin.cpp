// The cuDNN kernel pack.
#include <cuda.h>
#include <fmt/core.h>

#include <list>
#include <map>
#include <mutex>
#include <set>
#include <sexpgpu/pack.hpp>
#include <sexpgpu/plugin.hpp>

#include "plugins/cudnn/plan.hpp"
#include "plugins/cudnn/work.hpp"

namespace sx::cudnn {
namespace {

// Definitions round between their steps, where cuDNN does not: a few times bf16's 2^-8.
constexpr double bf16_tolerance = 1.0 / 32;
// Two orders of adding up as many terms as a batch has pixels.
constexpr double f32_tolerance = 1e-4;

// cuDNN in one CUDA context, for as long as a kernel uses it. The stream of the last call may be
// gone by now, as a trial's is, so the handle forgets it before any other work.
class Session {
 public:
  static std::shared_ptr<Session> current() {
    static std::map<CUcontext, std::weak_ptr<Session>> sessions;
    CUcontext context = nullptr;
    SX_NVIDIA(driver, cuCtxGetCurrent)(&context);
    std::shared_ptr<Session> session = sessions[context].lock();
    if (!session) sessions[context] = session = std::make_shared<Session>();
    return session;
  }

  Session() { SX_CUDNN(cudnnCreate, &handle_); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    SX_NVIDIA(cudnn, cudnnSetStream)(handle_, nullptr);
    plans_.clear();
    SX_NVIDIA(cudnn, cudnnDestroy)(handle_);
  }

  cudnnHandle_t handle() const { return handle_; }

  const Plan& plan(const Graph& graph) {
    const auto found = std::ranges::find(plans_, graph, &Plan::graph);
    if (found != plans_.end()) return *found;
    SX_CUDNN(cudnnSetStream, handle_, nullptr);
    return plans_.emplace_back(graph, handle_);
  }

 private:
  cudnnHandle_t handle_ = nullptr;
  std::list<Plan> plans_;
};

class Kernel {
 public:
  static std::unique_ptr<Kernel> claim(const sx_offer& offer, sx_terms& terms) {
    static std::mutex mutex;
    static std::set<std::string> reported;
    const std::scoped_lock lock(mutex);
    try {
      const std::optional<Work> work = work_for(offer);
      return work ? make(*work, offer.will_run != 0, terms) : nullptr;
    } catch (const support::nvidia::Missing&) {
      return nullptr;
    } catch (const std::runtime_error& failure) {
      const std::string warning =
          fmt::format("warning: not using cuDNN for {} of {}\n  {}\n", node_of(offer).name,
                      to_string(offer.operands[0].type), failure.what());
      if (reported.insert(warning).second) fmt::print(stderr, "{}", warning);
      return nullptr;
    }
  }

  void run(const sx_call& call) const { plan_->run(session_->handle(), call); }

 private:
  static std::unique_ptr<Kernel> make(const Work& work, bool will_run, sx_terms& terms) {
    path_of(support::nvidia::Library::cudnn);  // throws if there is none
    auto kernel = std::make_unique<Kernel>();
    kernel->summary_ = work.summary;
    terms.summary = kernel->summary_.c_str();
    terms.tolerance = work.graph.is_f32() ? f32_tolerance : bf16_tolerance;
    terms.workspace_bytes = work.graph.workspace_bytes() + work.likely_workspace_bytes;
    if (!will_run) return kernel;
    kernel->session_ = Session::current();
    kernel->plan_ = &kernel->session_->plan(work.graph);
    terms.workspace_bytes = kernel->plan_->workspace_bytes();
    return kernel;
  }

  std::string summary_;
  std::shared_ptr<Session> session_;
  const Plan* plan_ = nullptr;
};

}  // namespace
}  // namespace sx::cudnn

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  using namespace sx::cudnn;
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_pack<Kernel>("cudnn", "cuda", operators.data()));
  });
}
