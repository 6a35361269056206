// A kernel pack for f32 products. It picks its layouts by the sizes, so that tests meet them all.
#include <cstring>
#include <numeric>
#include <sexpgpu/pack.hpp>
#include <sexpgpu/plugin.hpp>

#include "tests/packs/vendor.h"

namespace {

sx_layout column_major(const sx::Type& type) {
  sx::Shape order(type.rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return sx::dense_layout(type, order);
}

struct Product {
  static std::unique_ptr<Product> claim(const sx_offer& offer, sx_terms& terms) {
    sx_layout& a = offer.operands[0];
    sx_layout& b = offer.operands[1];
    sx_layout& c = offer.results[0];
    if (c.type.dtype != SX_F32) return nullptr;
    const int64_t choice = sx::Type(a.type).count() + sx::Type(c.type).count() / 3;
    if (choice % 2 == 1) a = column_major(a.type);
    if (choice % 3 == 1) b = sx::row_major(b.type);
    if (choice % 5 < 2) c = column_major(c.type);
    terms.summary = "plain loops";
    terms.workspace_bytes = sx::Type(c.type).bytes();
    return std::make_unique<Product>(Product{a, b, c});
  }

  void run(const sx_call& call) const {
    for (void* address : {call.operands[0], call.operands[1], call.results[0], call.workspace}) {
      if (uintptr_t(address) % SX_KERNEL_ALIGNMENT != 0) throw std::logic_error("misaligned");
    }
    const sx::Type type = c.type;
    const int last = type.rank - 1;
    for (int64_t position = 0; position < type.count(); ++position) {
      const auto* left = static_cast<const float*>(call.operands[0]);
      const auto* right = static_cast<const float*>(call.operands[1]);
      auto* result = static_cast<float*>(call.workspace);
      int64_t rest = position;
      for (int axis = last; axis >= 0; rest /= type.dims[axis--]) {
        const int64_t index = rest % type.dims[axis];
        if (axis != last) left += index * a.strides[axis];
        if (axis != last - 1) right += index * b.strides[axis];
        result += index * c.strides[axis];
      }
      *result = vendor_dot(a.type.dims[last], left, a.strides[last], right, b.strides[last - 1]);
    }
    std::memcpy(call.results[0], call.workspace, type.bytes());
  }

  sx_layout a, b, c;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  static constexpr std::array<const char*, 2> operators{"matmul"};
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_pack<Product>("loops", "cpu", operators.data()));
  });
}
