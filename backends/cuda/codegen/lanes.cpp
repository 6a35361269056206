#include "backends/cuda/codegen/lanes.hpp"

namespace sx::cuda {

using namespace backend;

Lanes::Lanes(const Exprs& exprs, int count) : exprs_(exprs), count_(count) {
  for (ExprId id = 0; id < std::ssize(exprs); ++id) strides_.push_back(find_stride(id));
}

bool Lanes::is_aligned(const Index& index) const {
  return index.offset % count_ == 0 && stride(index) == 1 &&
         std::ranges::all_of(index.factors, [&](const auto& term) {
           const auto [id, factor] = term;
           if (is_uniform(id)) return factor % count_ == 0;
           return factor == 1 && (id == axis::column || is_aligned(exprs_[id].index));
         });
}

bool Lanes::is_vector_load(ExprId id) const {
  const Expr& it = exprs_[id];
  return it.kind == Kind::load && is_aligned(it.index) &&
         std::ranges::all_of(it.operands, [&](ExprId guard) { return is_uniform(guard); });
}

std::optional<int64_t> Lanes::stride(const Index& index) const {
  int64_t sum = 0;
  for (const auto& [id, factor] : index.factors) {
    if (!strides_[id]) return std::nullopt;
    sum += *strides_[id] * factor;
  }
  return sum;
}

std::optional<int64_t> Lanes::find_stride(ExprId id) const {
  const Expr& it = exprs_[id];
  if (id == axis::column) return count_ > 1 ? 1 : 0;
  if (stride(it.index) == 0 &&
      std::ranges::all_of(it.operands, [&](ExprId operand) { return is_uniform(operand); }))
    return 0;
  switch (it.kind) {
    case Kind::bounded: return stride(it.index);
    case Kind::quotient:
    case Kind::remainder:
      if (it.number % count_ != 0 || !is_aligned(it.index)) return std::nullopt;
      return it.kind == Kind::remainder ? 1 : 0;
    case Kind::within: {
      const Expr& bounded = exprs_[it.operands[0]];
      if (bounded.extent % count_ != 0 || !is_aligned(bounded.index)) return std::nullopt;
      return 0;
    }
    default: return std::nullopt;
  }
}

}  // namespace sx::cuda
