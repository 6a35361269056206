#include "backends/cuda/codegen/scope.hpp"

#include <cmath>

#include "backends/cuda/codegen/operations.hpp"

namespace sx::cuda {

using namespace backend;

void Scope::define(ExprId variable, const std::string& value) {
  const char* name = std::array{"batch", "row", "segment", "column", "depth"}.at(variable);
  writer_.line("const {} {} = {};", writer_.type_along(variable), name, value);
  bind(variable, name);
}

void Scope::bind(ExprId id, const std::string& name) {
  names_[id] = name;
  bound_ |= expr(id).unknowns;
}

std::string Scope::operator[](ExprId id) {
  if (const auto known = names_.find(id); known != names_.end()) return known->second;
  const Expr& it = expr(id);
  if (it.kind == Kind::constant) return constant(it.dtype, it.number);
  writer_.line("const {} v{} = {};", type_of(it), id, compute(id));
  return names_[id] = fmt::format("v{}", id);
}

std::string Scope::address(int argument, sx_dtype dtype, const Index& index) {
  return fmt::format("{} + ({})", writer_.pointer(argument, dtype), position(index));
}

void Scope::hoist(const ExprIds& wanted) {
  std::vector<bool> is_needed(writer_.kernel.exprs.size());
  for (const ExprId id : wanted) is_needed[id] = true;
  for (auto id = ExprId(is_needed.size()); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const ExprId operand : expr(id).operands) is_needed[operand] = true;
    for (const auto& term : expr(id).index.factors) is_needed[term.first] = true;
  }
  for (ExprId id = 0; id < std::ssize(is_needed); ++id) {
    const Expr& it = expr(id);
    if (!is_needed[id] || (it.unknowns & ~bound_) != 0 || vectors_.contains(id)) continue;
    if (lanes_.is_uniform(id)) (*this)[id];
    if (!lanes_.is_vector_load(id)) continue;
    const std::string access =
        fmt::format("load<{}>({})", lanes_.count(), address(int(it.number), it.dtype, it.index));
    const std::string zeros =
        fmt::format("Vector<{}, {}>()", memory_type(it.dtype), lanes_.count());
    writer_.line("const auto w{} = {};", id, guarded(it, access, zeros));
    vectors_[id] = fmt::format("w{}", id);
  }
}

void Scope::each_lane(const ExprIds& wanted, const std::function<void(Scope&)>& body) {
  hoist(wanted);
  Scope inner = *this;
  std::erase_if(inner.names_, [&](const auto& entry) { return !lanes_.is_uniform(entry.first); });
  const std::string clamped =
      fmt::format("minimum<{}>(column + lane, {})", writer_.type_along(axis::column),
                  writer_.extent(axis::column) - 1);
  inner.bind(axis::column, crosses_end ? clamped : "(column + lane)");
  writer_.line("#pragma unroll");
  writer_.block(fmt::format("for (u32 lane = 0; lane < {}; ++lane)", lanes_.count()),
                [&] { body(inner); });
}

// How far from zero an index can be, even where it has strayed.
double Scope::magnitude(const Index& index) const {
  double sum = std::abs(double(index.offset));
  for (const auto& [id, factor] : index.factors) {
    const Expr& atom = expr(id);
    if (atom.kind > Kind::bounded) return HUGE_VAL;
    sum += std::abs(double(factor)) *
           (atom.kind == Kind::bounded ? magnitude(atom.index) : double(atom.extent));
  }
  return sum;
}

bool Scope::is_wide(const Index& index) const { return magnitude(index) > INT32_MAX; }

// Unsigned, and in 32 bits where they are enough: a GPU's 64-bit arithmetic is several times
// slower.
std::string Scope::position(const Index& index) {
  const char* suffix = is_wide(index) ? "ull" : "u";
  std::string text;
  const auto add = [&](int64_t factor, const std::string& term) {
    if (text.empty() && factor < 0) text = "0";
    text += (text.empty() ? "" : factor < 0 ? " - " : " + ") + term;
  };
  for (const auto& [id, factor] : index.factors) {
    const bool is_plain = factor == 1 && !is_wide(index) && expr(id).kind != Kind::bounded;
    add(factor,
        is_plain ? (*this)[id] : fmt::format("{} * {}{}", (*this)[id], std::abs(factor), suffix));
  }
  if (index.offset != 0 || text.empty())
    add(index.offset, fmt::format("{}{}", std::abs(index.offset), suffix));
  return text;
}

std::string Scope::guarded(const Expr& load, const std::string& access,
                           const std::string& otherwise) {
  std::string guards;
  for (const ExprId guard : load.operands)
    guards += (guards.empty() ? "" : " && ") + (*this)[guard];
  return guards.empty() ? access : fmt::format("{} ? {} : {}", guards, access, otherwise);
}

std::string Scope::type_of(const Expr& it) const {
  if (it.kind == Kind::bounded) return is_wide(it.index) ? "i64" : "int";
  if (it.kind < Kind::bounded) return it.extent > INT32_MAX ? "u64" : "u32";
  return std::string(register_type(it.dtype));
}

std::string Scope::compute(ExprId id) {
  const Expr& it = expr(id);
  if (const auto vector = vectors_.find(id); vector != vectors_.end())
    return from_memory(vector->second + ".at[lane]", it.dtype);
  std::vector<std::string> operands;
  for (const ExprId operand : it.operands) operands.push_back((*this)[operand]);
  switch (it.kind) {
    case Kind::quotient: return fmt::format("({}) / {}u", position(it.index), it.number);
    case Kind::remainder: return fmt::format("({}) % {}u", position(it.index), it.number);
    case Kind::bounded:
    case Kind::position: return position(it.index);
    case Kind::within:
      return fmt::format("{0} >= 0 && {0} < {1}", operands[0], expr(it.operands[0]).extent);
    case Kind::load: {
      const std::string element =
          fmt::format("{}[{}]", writer_.pointer(int(it.number), it.dtype), position(it.index));
      return from_memory(guarded(it, element, "0"), it.dtype);
    }
    case Kind::apply: return apply(it.op, expr(it.operands[0]).dtype, it.dtype, operands);
    case Kind::multiply_add:
      return fmt::format("fmaf({}, {}, {})", operands[0], operands[1], operands[2]);
    default: throw std::logic_error("a kernel uses a variable outside its loop");
  }
}

}  // namespace sx::cuda
