#include "backends/common/translate.hpp"

#include <numeric>

#include "backends/common/elements.hpp"

namespace sx::backend {
namespace {

using namespace axis;

constexpr int64_t narrowest_segment = 4;

// The widest run of columns in which no index needs a division, so that loads are contiguous.
int64_t undivided_width(const Kernel& kernel) {
  int64_t width = kernel.extents[column];
  for (const Expr& expr : kernel.exprs) {
    if (expr.kind != Kind::remainder || stride_along(kernel.exprs, expr.index, column) != 1)
      continue;
    const int64_t narrower = std::gcd(width, expr.number);
    if (narrower >= narrowest_segment) width = narrower;
  }
  return width;
}

class Translator {
 public:
  Translator(const Flow& flow, const Fusion& fusion, int group, const Extents& extents)
      : flow_(flow),
        fusion_(fusion),
        members_(fusion.groups[group].members),
        extents_(extents),
        elements_(flow, fusion, group, extents) {}

  Translation run() && {
    const auto work = translate_work();
    return {{extents_, work, elements_.pool().exprs()}, elements_.arguments()};
  }

 private:
  Index flat(std::initializer_list<ExprId> variables) {
    return elements_.pool().flatten(variables);
  }

  ExprId operand(ValueId id, int number, std::initializer_list<ExprId> variables) {
    return elements_.at(flow_[id].operands[number], flat(variables));
  }

  decltype(Kernel::work) translate_work() {
    const ValueId id = members_[0];
    switch (flow_[id].op) {
      case SX_SCATTER_ADD:
        return Scatter{elements_.argument(id), operand(id, 1, {depth}),
                       operand(id, 2, {depth, column})};
      case SX_CUMSUM:
        return Cumsum{{elements_.argument(id), operand(id, 0, {row, depth, column}),
                       flat({row, depth, column})}};
      case SX_CHECK:
        return Check{elements_.argument(id), operand(id, 0, {column}), operand(id, 1, {column})};
      case SX_COMPOSITE: return attention(id);
      default: return sweep();
    }
  }

  Attention attention(ValueId id) {
    const auto by_query = {batch, row, segment, column};
    const auto by_key = {batch, depth, segment, column};
    const auto by_pair = {batch, segment, row, depth};
    const auto by_row = {batch, segment, row};
    Attention work{operand(id, 0, by_query), operand(id, 1, by_key), operand(id, 2, by_key),
                   operand(id, 3, by_pair), operand(id, 4, by_pair)};
    std::vector layouts{by_query, by_row};
    if (flow_[id].node->name == attention_backward_name) {
      work.backward = {operand(id, 5, by_query), operand(id, 6, by_row), operand(id, 7, by_query)};
      layouts = {by_query, by_key, by_key};
    }
    for (size_t i = 0; i < layouts.size(); ++i) {
      const ValueId result = flow_[id].results[i];
      work.results.push_back({elements_.argument(result),
                              elements_.pool().given(flow_[result].type.dtype), flat(layouts[i])});
    }
    return work;
  }

  // A fold goes in the pass after the last one whose result it needs.
  void add_row_fold(Sweep& work, const RowFold& fold) {
    const Exprs& exprs = elements_.pool().exprs();
    const auto is_needed = [&](const RowFold& earlier) {
      return (exprs[fold.term].unknowns & exprs[earlier.result].unknowns) != 0;
    };
    size_t pass = work.passes.size();
    while (pass > 0 && std::ranges::none_of(work.passes[pass - 1], is_needed)) --pass;
    if (pass == work.passes.size()) work.passes.emplace_back();
    work.passes[pass].push_back(fold);
  }

  Index part_start(ValueId id) {
    const int64_t turns = flow_[id].stacked;
    if (turns == 1) return {};
    const ExprId turn = elements_.at(0, {});  // a body's first input
    return elements_.pool().bound({0, {{turn, 1}}}, turns).index * flow_.count(id);
  }

  // A bf16 product that is not stored itself is still f32 in a copy of it.
  ExprId as_stored(ValueId id, const Index& index) {
    ExprPool& pool = elements_.pool();
    const ExprId element = elements_.at(id, index);
    const sx_dtype dtype = flow_[id].type.dtype;
    return pool.exprs()[element].dtype == dtype ? element : pool.apply(SX_CAST, dtype, {element});
  }

  Sweep sweep() {
    const auto element = {batch, row, segment, column};
    const int64_t element_count =
        extents_[batch] * extents_[row] * extents_[segment] * extents_[column];
    Sweep work;
    for (const ValueId id : members_) {
      const Value& value = flow_[id];
      if (value.op == SX_MATMUL) {
        work.product = {operand(id, 0, {batch, row, depth}), operand(id, 1, {batch, depth, column}),
                        elements_.give(id), flow_[value.operands[1]].has_panels};
      } else if (value.fold == Fold::each_row) {
        add_row_fold(work, {value.op, operand(id, 0, element), elements_.give(id)});
      } else if (value.fold != Fold::none) {
        auto& folds = value.fold == Fold::total ? work.total_folds : work.column_folds;
        folds.push_back({value.op, operand(id, 0, element), elements_.argument(id)});
        continue;
      }
      if (!fusion_.is_stored[id]) continue;
      const bool is_per_row = flow_.count(id) != element_count;
      const Index index = is_per_row ? flat({row}) : flat(element);
      (is_per_row ? work.row_stores : work.stores)
          .push_back({elements_.argument(id), as_stored(id, index), part_start(id) + index});
    }
    return work;
  }

  const Flow& flow_;
  const Fusion& fusion_;
  const std::vector<ValueId>& members_;
  Extents extents_;
  Elements elements_;
};

Extents extents_of(const Flow& flow, const Group& group) {
  const Value& value = flow[group.members[0]];
  const Shape shape = value.type.shape();
  const auto operand_type = [&](int number) { return flow[value.operands[number]].type; };
  switch (value.op) {
    case SX_MATMUL: {
      const size_t last = shape.size() - 1;
      return {product(std::span(shape).first(last - 1)), shape[last - 1], 1, shape[last],
              operand_type(0).dims[last]};
    }
    case SX_SCATTER_ADD:
      return {1, shape[0], 1, product(shape) / shape[0], operand_type(1).count()};
    case SX_CUMSUM: {
      const int64_t along = value.attributes[0];
      return {1, product(std::span(shape).first(along)), 1, strides_of(shape)[along], shape[along]};
    }
    case SX_CHECK: return {1, 1, 1, product(shape), 1};
    case SX_COMPOSITE: {
      const Type query = operand_type(0);
      return {query.dims[0], query.dims[1], query.dims[2], query.dims[3], operand_type(1).dims[1]};
    }
    default: {
      const int64_t columns = group.columns != 0 ? group.columns : group.count;
      return {1, group.count / columns, 1, columns, 1};
    }
  }
}

}  // namespace

Translation translate(const Flow& flow, const Fusion& fusion, int group) {
  Extents extents = extents_of(flow, fusion.groups[group]);
  while (true) {
    Translation translation = Translator(flow, fusion, group, extents).run();
    const auto* sweep = std::get_if<Sweep>(&translation.kernel.work);
    const int64_t width = undivided_width(translation.kernel);
    if (sweep == nullptr || sweep->product || width == extents[column]) return translation;
    extents[fusion.groups[group].columns == 0 ? row : segment] *= extents[column] / width;
    extents[column] = width;
  }
}

Kernel copy_kernel(const Type& type) {
  const Extents extents{1, 1, 1, type.count(), 1};
  ExprPool pool(extents);
  const Index index = pool.flatten({column});
  const Sweep work{.stores = {{1, pool.load(type.dtype, 0, index), index}}};
  return {extents, work, pool.exprs()};
}

Kernel combine_kernel(sx_op op, const Type& result, int64_t parts) {
  const bool is_total = result.count() == 1;
  const Extents extents{1, is_total ? 1 : parts, 1, is_total ? parts : result.count(), 1};
  ExprPool pool(extents);
  Sweep work;
  (is_total ? work.total_folds : work.column_folds)
      .push_back({op, pool.load(result.dtype, 0, pool.flatten({row, column})), 1});
  return {extents, work, pool.exprs()};
}

}  // namespace sx::backend
