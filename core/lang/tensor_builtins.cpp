// Views, reductions, products and indexing.
#include <fmt/core.h>

#include <numeric>

#include "core/lang/builtins.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"
#include "core/lang/sizes.hpp"

namespace sx::lang {
namespace {

Value make_tensor(Interpreter& interpreter, Values arguments) {
  return to_tensor(interpreter, arguments[0]);
}

Value cast(Interpreter& interpreter, Values arguments) {
  return to_tensor(interpreter, arguments[0], as_dtype(arguments[1], "the dtype"));
}

Value shape(Interpreter& interpreter, Values arguments) {
  const Type type = to_tensor(interpreter, arguments[0]).type();
  if (arguments.size() > 1) return type.dims[as_axis(arguments[1], type)];
  return interpreter.heap.list({type.dims, type.dims + type.rank});
}

Value dtype(Interpreter& interpreter, Values arguments) {
  return Keyword{intern(name_of(to_tensor(interpreter, arguments[0]).type().dtype))};
}

Value iota(Interpreter& interpreter, Values arguments) {
  const Shape sizes = as_shape(arguments[0], "the shape");
  const Type type(product(sizes) <= INT32_MAX ? SX_I32 : SX_I64, sizes);
  return interpreter.tensor(interpreter.builder().iota(type));
}

Value reshape(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  const int64_t count = x.type().count();
  Shape sizes;
  std::optional<size_t> free_axis;
  for (const Value& size : as_list(arguments[1], "the shape")) {
    const bool is_free = same_atom(size, int64_t{-1});
    if (is_free && free_axis) throw Error("only one size can be -1");
    if (is_free) free_axis = sizes.size();
    sizes.push_back(is_free ? 1 : as_size(size, "each size in the shape"));
  }
  const int64_t given = product(checked(sizes));
  if (free_axis ? count % given != 0 : count != given) {
    throw Error(fmt::format("cannot reshape {} to {}: {} elements {} {}", show(x),
                            show(arguments[1]), count, free_axis ? "do not divide by" : "against",
                            given));
  }
  if (free_axis) sizes[*free_axis] = count / given;
  return interpreter.tensor(interpreter.builder().reshape(x.id, sizes));
}

Value transpose(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  std::vector<int64_t> reversed(x.type().rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  if (arguments.size() == 1)
    return interpreter.tensor(interpreter.builder().transpose(x.id, reversed));
  std::vector<int64_t> axes;
  for (const Value& axis : as_list(arguments[1], "the axes"))
    axes.push_back(as_axis(axis, x.type()));
  if (!std::ranges::is_permutation(axes, reversed)) {
    throw Error(fmt::format("{} does not list each axis of {} once", show(arguments[1]), show(x)));
  }
  return interpreter.tensor(interpreter.builder().transpose(x.id, axes));
}

Value broadcast_to(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  const Type type = x.type();
  const Shape sizes = as_shape(arguments[1], "the shape");
  const int added = int(sizes.size()) - type.rank;
  for (int axis = 0; axis < type.rank; ++axis) {
    if (added >= 0 && (type.dims[axis] == 1 || type.dims[axis] == sizes[added + axis])) continue;
    Diagnostic error(fmt::format("cannot broadcast {} to {}", show(x), to_string(sizes)));
    if (added >= 0) note_size(error, interpreter.trace, x.id, axis);
    throw error;
  }
  return interpreter.tensor(interpreter.builder().broadcast(x.id, sizes));
}

Value slice(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  const int axis = as_axis(arguments[1], x.type());
  Shape sizes = x.type().shape();
  const int64_t size = sizes[axis];
  const int64_t from = as_integer(arguments[2], "the start");
  const int64_t to = as_integer(arguments[3], "the end");
  const int64_t start = from < 0 ? from + size : from;
  const int64_t end = to < 0 ? to + size : to;
  if (start < 0 || end > size || start >= size) {
    Diagnostic error(
        fmt::format("the slice from {} to {} is outside axis {} of {}", from, to, axis, show(x)));
    note_size(error, interpreter.trace, x.id, axis);
    throw error;
  }
  if (start >= end) throw Error(fmt::format("the slice from {} to {} is empty", from, to));
  Shape starts(sizes.size());
  starts[axis] = start;
  sizes[axis] = end - start;
  return interpreter.tensor(interpreter.builder().slice(x.id, starts, sizes));
}

Value pad(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  const int axis = as_axis(arguments[1], x.type());
  Shape sizes = x.type().shape();
  for (const Value& amount : arguments.subspan(2)) {
    if (as_integer(amount, "padding") < 0) reject(amount, "padding", "at least 0");
    checked({as_integer(amount, "padding")});
    sizes[axis] += as_integer(amount, "padding");
  }
  Shape starts(sizes.size());
  starts[axis] = as_integer(arguments[2], "padding");
  return interpreter.tensor(interpreter.builder().pad(x.id, starts, checked(sizes)));
}

Value flip(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  return interpreter.tensor(interpreter.builder().flip(x.id, as_axis(arguments[1], x.type())));
}

// Bools and bytes are counted in i32.
Tensor summable(Interpreter& interpreter, const Value& value) {
  const Tensor x = to_tensor(interpreter, value);
  return size_of(x.type().dtype) == 1 ? to_tensor(interpreter, x, SX_I32) : x;
}

template <sx_op op>
Value reduce(Interpreter& interpreter, Values arguments) {
  const Tensor x = summable(interpreter, arguments[0]);
  const Type type = x.type();
  std::vector<bool> is_reduced(type.rank, arguments[1].is_nil());
  for (const Value& axis : one_or_many(arguments[1])) is_reduced[as_axis(axis, type)] = true;
  Shape kept;
  Shape remaining;
  for (int axis = 0; axis < type.rank; ++axis) {
    kept.push_back(is_reduced[axis] ? 1 : type.dims[axis]);
    if (!is_reduced[axis]) remaining.push_back(type.dims[axis]);
  }
  ir::Builder& builder = interpreter.builder();
  const Id result = builder.reduce(op, x.id, kept);
  return interpreter.tensor(
      as_bool(arguments[2], ":keepdims") ? result : builder.reshape(result, remaining));
}

Value cumsum(Interpreter& interpreter, Values arguments) {
  const Tensor x = summable(interpreter, arguments[0]);
  return interpreter.tensor(interpreter.builder().cumsum(x.id, as_axis(arguments[1], x.type())));
}

void check_product(const Trace& trace, Tensor a, Tensor b) {
  const int columns = a.type().rank - 1;
  const int rows = std::max(b.type().rank - 2, 0);
  const bool are_arrays = a.type().rank > 0 && b.type().rank > 0;
  if (are_arrays && a.type().dims[columns] == b.type().dims[rows]) return;
  if (!are_arrays) {
    Diagnostic error("matmul takes no scalars; use *");
    error.rows = {{"left", show(a)}, {"right", show(b)}};
    throw error;
  }
  const bool fits_transposed = a.type().dims[columns] == b.type().dims[b.type().rank - 1];
  Diagnostic error(fmt::format("the inner sizes of a product differ: {} against {}{}",
                               a.type().dims[columns], b.type().dims[rows],
                               fits_transposed ? "; swap the right one's last two axes" : ""));
  error.rows = {{"left", show(a)}, {"right", show(b)}};
  note_size(error, trace, a.id, columns);
  note_size(error, trace, b.id, rows);
  throw error;
}

// SX_MATMUL takes floats only, so integers are multiplied and summed.
Id multiply(ir::Builder& builder, Id a, Id b) {
  if (is_float(builder.type(a).dtype)) return builder.matmul(a, b);
  const Shape left = builder.type(a).shape(), right = builder.type(b).shape();
  const int64_t m = left.end()[-2], k = left.back(), n = right.back();
  const int64_t batches = product(left) / (m * k);
  const Shape terms = checked({batches, m, k, n});
  const Id products =
      builder.pointwise(SX_MUL, {builder.broadcast(builder.reshape(a, {batches, m, k, 1}), terms),
                                 builder.broadcast(builder.reshape(b, {batches, 1, k, n}), terms)});
  return builder.reduce(SX_SUM, products, {batches, m, 1, n});
}

Value matmul(Interpreter& interpreter, Values arguments) {
  const sx_dtype element = common_dtype(std::array<Value, 2>{summable(interpreter, arguments[0]),
                                                             summable(interpreter, arguments[1])});
  const Tensor a = to_tensor(interpreter, arguments[0], element);
  const Tensor b = to_tensor(interpreter, arguments[1], element);
  check_product(interpreter.trace, a, b);
  ir::Builder& builder = interpreter.builder();
  const Shape left = a.type().shape();
  const Shape right = b.type().shape();
  const int64_t inner = left.back();

  // Against one matrix, all the rows make one product, and so does that matrix's gradient.
  if (right.size() <= 2) {
    Shape result(left.begin(), left.end() - 1);
    if (right.size() == 2) result.push_back(right[1]);
    checked(result);
    const Id rows = builder.reshape(a.id, {a.type().count() / inner, inner});
    const Id matrix = builder.reshape(b.id, {inner, b.type().count() / inner});
    return interpreter.tensor(builder.reshape(multiply(builder, rows, matrix), result));
  }

  const Shape batch = common_shape(interpreter.trace, std::array{a, b}, 2);
  const auto batched = [&](const Shape& sizes) {
    Shape all = batch;
    all.insert(all.end(), sizes.begin(), sizes.end());
    return checked(all);
  };
  const bool is_vector = left.size() == 1;
  const int64_t rows = is_vector ? 1 : left[left.size() - 2];
  const Shape result = is_vector ? batched({right.back()}) : batched({rows, right.back()});
  const Id lefts = builder.broadcast(a.id, batched({rows, inner}));
  const Id rights = builder.broadcast(b.id, batched({inner, right.back()}));
  return interpreter.tensor(builder.reshape(multiply(builder, lefts, rights), result));
}

// The shape of (gather table ids).
Shape gathered_shape(Tensor table, Tensor ids) {
  if (!is_integer(ids.type().dtype)) reject(ids, "indices", "integers");
  const Type rows = table.type();
  if (rows.rank == 0) reject(table, "what is indexed", "an array");
  Shape sizes = ids.type().shape();
  sizes.insert(sizes.end(), rows.dims + 1, rows.dims + rows.rank);
  return checked(sizes);
}

Value gather(Interpreter& interpreter, Values arguments) {
  const Tensor table = to_tensor(interpreter, arguments[0]);
  const Tensor ids = to_tensor(interpreter, arguments[1]);
  gathered_shape(table, ids);
  return interpreter.tensor(interpreter.builder().gather(table.id, ids.id));
}

Value scatter_add(Interpreter& interpreter, Values arguments) {
  const Tensor table = to_tensor(interpreter, arguments[0]);
  const Tensor ids = to_tensor(interpreter, arguments[1]);
  const Tensor updates = to_tensor(interpreter, arguments[2], table.type().dtype);
  const Shape sizes = gathered_shape(table, ids);
  if (updates.type().shape() != sizes)
    reject(updates, "the updates", "of shape " + to_string(sizes));
  return interpreter.tensor(interpreter.builder().scatter_add(table.id, ids.id, updates.id));
}

Value check(Interpreter& interpreter, Values arguments) {
  const Tensor x = to_tensor(interpreter, arguments[0]);
  const Value ok =
      broadcast_to(interpreter, std::array<Value, 2>{to_tensor(interpreter, arguments[1], SX_BOOL),
                                                     shape(interpreter, arguments.first(1))});
  const std::string& message = as_string(arguments[2], "the message");
  return interpreter.tensor(interpreter.builder().check(x.id, as_tensor(ok, "").id, message));
}

}  // namespace

std::span<const Builtin> tensor_builtins() {
  static constexpr Builtin table[] = {
      {"(%tensor elements)", "A constant from a number or from nested lists.", make_tensor},
      {"(cast x dtype)", "x as :f32, :bf16, :i32, :i64, :u8 or :bool.", cast},
      {"(shape x &optional axis)", "The list of x's sizes, or its size along `axis`.", shape},
      {"(dtype x)", "The keyword for x's elements, such as :f32.", dtype},
      {"(iota shape)", "A tensor that counts 0, 1, 2... in row-major order.", iota},
      {"(reshape x shape)", "x's elements in another shape. One size may be -1.", reshape},
      {"(transpose x &optional axes)",
       "x with its axes in the order of the list `axes`, else reversed. `swap-axes` exchanges two.",
       transpose},
      {"(broadcast-to x shape)", "x repeated along new leading axes and those of size 1.",
       broadcast_to},
      {"(%slice x axis start end)", "See `slice`.", slice},
      {"(%pad x axis before after)", "See `pad`.", pad},
      {"(flip x axis)", "x reversed along `axis`.", flip},
      {"(%sum x axis keepdims)", "See `sum`.", reduce<SX_SUM>},
      {"(%max x axis keepdims)", "See `max`.", reduce<SX_MAX>},
      {"(cumsum x axis)", "The running sum along `axis`.", cumsum},
      {"(matmul a b)", "The matrix product over the last two axes, as NumPy's.", matmul},
      {"(%gather table ids)", "`gather` without its check.", gather},
      {"(%scatter-add table ids updates)", "`scatter-add` without its check.", scatter_add},
      {"(check x ok message)", "x, but the run stops with `message` if any of `ok` is false.",
       check}};
  return table;
}

}  // namespace sx::lang
