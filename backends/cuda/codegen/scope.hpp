// Writes a kernel's expressions as CUDA C, each once in a block of the text.
#pragma once

#include <functional>

#include "backends/cuda/codegen/lanes.hpp"
#include "backends/cuda/codegen/writer.hpp"

namespace sx::cuda {

using ExprIds = std::vector<backend::ExprId>;

// A copy is the scope of a nested block.
class Scope {
 public:
  Scope(Writer& writer, const Lanes& lanes) : writer_(writer), lanes_(lanes) {}

  // Declares a variable as `value`. The column is that of the first lane.
  void define(backend::ExprId variable, const std::string& value);
  // Supplies a variable or given that the text already has.
  void bind(backend::ExprId id, const std::string& name);

  std::string operator[](backend::ExprId id);
  std::string address(int argument, sx_dtype dtype, const backend::Index& index);

  // Computes here what `wanted` needs, as far as it is known and the same in every lane, and loads
  // the vectors. Loads that come together overlap.
  void hoist(const ExprIds& wanted);

  // A loop over `lane`, for a body that computes `wanted`.
  void each_lane(const ExprIds& wanted, const std::function<void(Scope&)>& body);

  // Whether some lanes are past the row's end. They compute junk, but touch no other memory.
  bool crosses_end = false;

 private:
  const backend::Expr& expr(backend::ExprId id) const { return writer_.kernel.exprs[id]; }
  double magnitude(const backend::Index& index) const;
  bool is_wide(const backend::Index& index) const;
  std::string position(const backend::Index& index);
  std::string guarded(const backend::Expr& load, const std::string& access,
                      const std::string& otherwise);
  std::string type_of(const backend::Expr& it) const;
  std::string compute(backend::ExprId id);

  Writer& writer_;
  const Lanes& lanes_;
  std::map<backend::ExprId, std::string> names_, vectors_;
  backend::Unknowns bound_ = 0;
};

}  // namespace sx::cuda
