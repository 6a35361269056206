#include "backends/cuda/plan/excerpt.hpp"

namespace sx::cuda {

using namespace backend;

Excerpt::Excerpt(const Job& source, int64_t batches, ExprId rows, ExprId columns)
    : source_(source),
      copies_{{axis::batch, axis::batch}, {rows, axis::row}, {columns, axis::column}} {
  const Extents& from = source.kernel.extents;
  job_.step = {.kind = Step::Kind::launch, .nodes = source.step.nodes};
  job_.kernel.extents = {batches, from[rows], 1, from[columns], 1};
  job_.kernel.exprs = ExprPool(job_.kernel.extents).exprs();
}

ExprId Excerpt::add(Expr expr) {
  Exprs& exprs = job_.kernel.exprs;
  if (expr.kind != Kind::given) expr.unknowns = 0;
  for (const ExprId operand : expr.operands) expr.unknowns |= exprs[operand].unknowns;
  for (const auto& term : expr.index.factors) expr.unknowns |= exprs[term.first].unknowns;
  exprs.push_back(std::move(expr));
  return ExprId(exprs.size()) - 1;
}

ExprId Excerpt::copy(ExprId id) {
  if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
  Expr expr = source_.kernel.exprs[id];
  if (expr.kind == Kind::variable) throw std::logic_error("an excerpt lacks one of its variables");
  for (ExprId& operand : expr.operands) operand = copy(operand);
  expr.index = copy(expr.index);
  if (expr.kind == Kind::load) expr.number = argument(source_.step.buffers[expr.number]);
  return copies_[id] = add(std::move(expr));
}

Index Excerpt::copy(const Index& index) {
  Index result{index.offset};
  for (const auto& [id, factor] : index.factors) result.factors[copy(id)] = factor;
  return result;
}

Store Excerpt::copy(const Store& store) {
  return {argument(source_.step.buffers[store.argument]), copy(store.value), copy(store.index)};
}

Index Excerpt::position(const Matrix& matrix) const {
  const ExprPool pool(job_.kernel.extents);
  return Index{matrix.offset} + pool.flatten({axis::batch}) * matrix.batch_stride +
         pool.flatten({axis::row}) * matrix.pitch + pool.flatten({axis::column});
}

void Excerpt::read_instead(ExprId id, BufferId buffer, sx_dtype dtype, const Matrix& matrix) {
  const ExprId load = add(
      {.kind = Kind::load, .dtype = dtype, .index = position(matrix), .number = argument(buffer)});
  copies_[id] = cast(load, source_.kernel.exprs[id].dtype);
}

ExprId Excerpt::cast(ExprId id, sx_dtype dtype) {
  if (job_.kernel.exprs[id].dtype == dtype) return id;
  return add({.kind = Kind::apply, .dtype = dtype, .op = SX_CAST, .operands = {id}});
}

int Excerpt::argument(BufferId buffer) {
  std::vector<BufferId>& buffers = job_.step.buffers;
  const auto number = size_t(std::ranges::find(buffers, buffer) - buffers.begin());
  if (number == buffers.size()) buffers.push_back(buffer);
  return int(number);
}

Job Excerpt::finish(const Sweep& sweep) && {
  job_.kernel.work = sweep;
  refit_block(job_.kernel);
  return std::move(job_);
}

}  // namespace sx::cuda
