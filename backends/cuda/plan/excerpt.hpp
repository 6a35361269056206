// Makes a new sweep from some of another kernel's expressions.
#pragma once

#include "backends/cuda/plan/job.hpp"

namespace sx::cuda {

class Excerpt {
 public:
  // The source's variables `rows` and `columns` become those of the sweep.
  Excerpt(const Job& source, int64_t batches, backend::ExprId rows, backend::ExprId columns);

  backend::ExprId copy(backend::ExprId id);
  backend::Index copy(const backend::Index& index);
  backend::Store copy(const backend::Store& store);
  bool has_copied(backend::ExprId id) const { return copies_.contains(id); }

  // The position of the sweep's element in a row-major matrix.
  backend::Index position(const Matrix& matrix) const;

  // From now on, the source's expression `id` is read from this matrix.
  void read_instead(backend::ExprId id, backend::BufferId buffer, sx_dtype dtype,
                    const Matrix& matrix);

  backend::ExprId cast(backend::ExprId id, sx_dtype dtype);
  int argument(backend::BufferId buffer);

  Job finish(const backend::Sweep& sweep) &&;

 private:
  backend::ExprId add(backend::Expr expr);

  const Job& source_;
  Job job_;
  std::map<backend::ExprId, backend::ExprId> copies_;
};

}  // namespace sx::cuda
