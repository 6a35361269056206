// Turns a C++ class into an sx_pack. The class reports failure by throwing, and has:
//
//   static std::unique_ptr<Kernel> claim(const sx_offer&, sx_terms&);  // null to decline
//   void run(const sx_call&);
#pragma once

#include <memory>
#include <sexpgpu/error.hpp>
#include <sexpgpu/graph.hpp>

namespace sx {

inline const sx_node& node_of(const sx_offer& offer) { return node_at(*offer.graph, offer.id); }
inline std::span<sx_layout> operands(const sx_offer& it) { return {it.operands, it.operand_count}; }
inline std::span<sx_layout> results(const sx_offer& it) { return {it.results, it.result_count}; }

inline Shape strides_of(const sx_layout& layout) {
  return {layout.strides, layout.strides + layout.type.rank};
}

// A layout without gaps, whose axes lie in memory in this order, the outermost first.
inline sx_layout dense_layout(const Type& type, const Shape& order) {
  sx_layout layout{type};
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride *= type.dims[order[i]];
  }
  return layout;
}

inline sx_layout row_major(const Type& type) {
  sx_layout layout{type};
  std::ranges::copy(strides_of(type.shape()), layout.strides);
  return layout;
}

// `operators` ends with a null, and lasts as long as the process.
template <class Kernel>
sx_pack make_pack(const char* name, const char* device, const char* const* operators) {
  static constexpr auto self = [](sx_kernel* kernel) { return reinterpret_cast<Kernel*>(kernel); };

  sx_pack pack{};
  pack.size = sizeof pack;
  pack.name = name;
  pack.device = device;
  pack.operators = operators;
  pack.claim = [](auto* offer, sx_terms* terms, sx_kernel** kernel, auto* error) {
    return guarded(error, [&] {
      *kernel = reinterpret_cast<sx_kernel*>(Kernel::claim(*offer, *terms).release());
    });
  };
  pack.destroy = [](sx_kernel* kernel) { delete self(kernel); };
  pack.run = [](sx_kernel* kernel, auto* call, auto* error) {
    return guarded(error, [&] { self(kernel)->run(*call); });
  };
  return pack;
}

}  // namespace sx
