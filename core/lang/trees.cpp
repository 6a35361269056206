#include "core/lang/trees.hpp"

#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::lang {

ir::Ids leaves_of(Interpreter& interpreter, const Value& tree, std::string_view what) {
  interpreter.heap.spend(1);
  if (tree.is<Keyword>()) return {};
  if (tree.list() == nullptr) {
    if (!tree.is<Tensor>() && !tree.is_number() && !tree.is<bool>()) {
      reject(tree, what, "a tensor or a list of them");
    }
    return {to_tensor(interpreter, tree).id};
  }
  ir::Ids leaves;
  for (const Value& branch : tree.list()->items) {
    leaves = ir::joined(std::move(leaves), leaves_of(interpreter, branch, what));
  }
  return leaves;
}

Value with_leaves(Interpreter& interpreter, const Value& model, std::span<const Id>& leaves) {
  if (model.is<Keyword>()) return model;
  if (model.list() == nullptr) {
    const Id leaf = leaves.front();
    leaves = leaves.subspan(1);
    return interpreter.tensor(leaf);
  }
  std::vector<Value> branches;
  for (const Value& branch : model.list()->items) {
    branches.push_back(with_leaves(interpreter, branch, leaves));
  }
  return interpreter.heap.list(std::move(branches));
}

}  // namespace sx::lang
