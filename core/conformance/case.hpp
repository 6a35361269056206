// A graph with values for its inputs, and how closely each output must match the interpreter's:
//
//   Case c;
//   const Term x = c.uniform({3, 17});
//   c.expect("exp", apply(SX_EXP, x), rounding);
//   expect_agreement(device, c);
#pragma once

#include "core/conformance/runner.hpp"
#include "core/ir/term.hpp"

namespace sx::conformance {

using ir::Ids;
using ir::Term;

// The error allowed in a float is the sum of these. Integers, NaNs and infinities must be equal.
struct Tolerance {
  double relative = 0;    // times the element
  double of_largest = 0;  // times the tensor's largest finite element
  double absolute = 0;
};
inline constexpr Tolerance exact{};
inline constexpr Tolerance rounding{.relative = 1e-6, .absolute = 2e-38};  // of one f32 operation
inline constexpr Tolerance bf16_rounding{.relative = 1.0 / 128, .absolute = 2e-38};
inline constexpr Tolerance accumulated{.of_largest = 2e-5, .absolute = 2e-6};  // of many, near 1

// The first elements that are wrong, or "".
std::string difference(const Array& found, const Array& wanted, const Tolerance& tolerance);

class Case : public ir::Builder {
 public:
  explicit Case(int64_t seed = 1) : seed_(seed) {}

  // Seeded, and the same with every standard library.
  int64_t below(int64_t limit) { return random_bits(seed_, draws_++) % limit; }

  // New inputs.
  Term given(const Array& array);
  Term given(const Type& type, const std::vector<double>& values);
  Term uniform(const Shape& shape, double low = -1, double high = 1, sx_dtype dtype = SX_F32);
  Term whole(const Type& type, int64_t low, int64_t high);  // both included
  // Small whole numbers, whose sums and products are exact in f32 in any order.
  Term small(const Shape& shape, sx_dtype dtype = SX_F32);

  Term term(Id id) { return {*this, id}; }
  Term total(Id x);  // of all elements, as a scalar

  void expect(const std::string& label, Id output, Tolerance tolerance = exact);
  // Those of a random weighting of `outputs`.
  void expect_gradients(const Ids& outputs, const Ids& variables, Tolerance tolerance);

  ir::Graph graph() const;  // simplified
  const Arrays& arguments() const { return arguments_; }
  Arrays run(const Target& device, uint32_t threads = 2) const;

  // A line for each output that differs from the interpreter's, then the graph; or "".
  std::string mismatches(const Target& device, size_t state_count = 0) const;

 private:
  struct Expectation {
    std::string label;
    Tolerance tolerance;
  };

  int64_t seed_, draws_ = 0;
  Ids inputs_, outputs_;
  Arrays arguments_;
  std::vector<Expectation> expectations_;
};

// The graph of a loop's body or a composite's definition.
using Terms = std::vector<Term>;
ir::Graph trace(const std::vector<Type>& inputs, const std::function<Ids(const Terms&)>& function);

inline const Type turn_type(SX_I64, {});

}  // namespace sx::conformance
