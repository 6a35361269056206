#include "core/ranks/sum_kernels.hpp"

#include <numeric>
#include <sexpgpu/pack.hpp>

#include "core/host/call.hpp"
#include "core/ranks/sums.hpp"

namespace sx::ranks {
namespace {

const Group* the_group = nullptr;

class Kernel {
 public:
  static std::unique_ptr<Kernel> claim(const sx_offer& offer, sx_terms& terms) {
    for (sx_layout& operand : operands(offer)) operand = row_major(operand.type);
    auto kernel = std::make_unique<Kernel>();
    kernel->name_ = node_of(offer).name;
    for (const sx_layout& part : kernel->name_ == start_name ? operands(offer) : results(offer))
      kernel->sizes_.push_back(Type(part.type).bytes());
    if (kernel->name_ == sum_name) terms.workspace_bytes = int64_t(kernel->bytes());
    return kernel;
  }

  void run(const sx_call& call) const {
    if (name_ == start_name) return start(call.operands, call.results[0], call.stream);
    if (name_ == wait_name) return wait(call.operands[0], call.results, call.stream);
    std::vector<const void*> parts(call.operands, call.operands + sizes_.size() - 1);
    parts.push_back(call.fault);
    start(parts.data(), call.workspace, call.stream);
    wait(call.workspace, call.results, call.stream);
  }

 private:
  size_t bytes() const { return std::reduce(sizes_.begin(), sizes_.end()); }

  void start(const void* const* parts, void* bucket, void* stream) const {
    auto* next = static_cast<std::byte*>(bucket);
    for (size_t i = 0; i < sizes_.size(); next += sizes_[i++])
      host::call(the_group->table().copy, the_group->handle(), next, parts[i], sizes_[i], stream);
    host::call(the_group->table().start, the_group->handle(), bucket, bytes() / sizeof(float),
               stream);
  }

  void wait(void* bucket, void* const* parts, void* stream) const {
    host::call(the_group->table().wait, the_group->handle(), bucket, stream);
    const auto* next = static_cast<const std::byte*>(bucket);
    for (size_t i = 0; i < sizes_.size(); next += sizes_[i++])
      host::call(the_group->table().copy, the_group->handle(), parts[i], next, sizes_[i], stream);
  }

  std::string name_;
  std::vector<size_t> sizes_;  // of the bucket's parts, in bytes
};

}  // namespace

host::Backend with_sums(host::Backend backend, const Group* group) {
  static constexpr const char* operators[] = {start_name, wait_name, sum_name, nullptr};
  static sx_pack pack;
  pack = make_pack<Kernel>("ranks", backend.table->name, operators);
  the_group = group;
  backend.packs.push_back(&pack);
  return backend;
}

}  // namespace sx::ranks
