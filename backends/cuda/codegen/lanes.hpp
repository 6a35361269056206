// A thread works on a vector of neighbouring columns, its lanes. This tells what they share.
#pragma once

#include "backends/common/expr.hpp"

namespace sx::cuda {

class Lanes {
 public:
  // The first lane's column is a multiple of `count`.
  Lanes(const backend::Exprs& exprs, int count);

  int count() const { return count_; }
  bool is_uniform(backend::ExprId id) const { return strides_[id] == 0; }

  // Whether the index counts up by one from a multiple of the count.
  bool is_aligned(const backend::Index& index) const;

  // Whether one wide access serves every lane of a load. At a row's end it may read a little too
  // far, but never past the next multiple of its own size.
  bool is_vector_load(backend::ExprId id) const;

 private:
  std::optional<int64_t> stride(const backend::Index& index) const;
  std::optional<int64_t> find_stride(backend::ExprId id) const;

  const backend::Exprs& exprs_;
  int count_;
  std::vector<std::optional<int64_t>> strides_;  // from one lane to the next, of each expression
};

}  // namespace sx::cuda
