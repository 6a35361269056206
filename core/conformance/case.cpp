#include "core/conformance/case.hpp"

#include <fmt/core.h>

#include "core/ir/differentiate.hpp"
#include "core/ir/print.hpp"
#include "core/ir/simplify.hpp"

namespace sx::conformance {
namespace {

bool is_close(double found, double wanted, double allowed) {
  if (std::isnan(wanted)) return std::isnan(found);
  return std::isinf(wanted) ? found == wanted : std::abs(found - wanted) <= allowed;
}

std::string element_text(const Array& array, size_t position) {
  const Element element = array.elements[position];
  return is_float(array.type.dtype) ? fmt::format("{:.9g}", to_real(element))
                                    : std::to_string(element);
}

}  // namespace

std::string difference(const Array& found, const Array& wanted, const Tolerance& tolerance) {
  const std::vector<double> ours = found.values(), theirs = wanted.values();
  double largest = 0;
  for (const double value : theirs) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  std::vector<size_t> wrong;
  for (size_t i = 0; i < theirs.size(); ++i) {
    const double allowed = tolerance.relative * std::abs(theirs[i]) +
                           tolerance.of_largest * largest + tolerance.absolute;
    const bool agrees = is_float(wanted.type.dtype) ? is_close(ours[i], theirs[i], allowed)
                                                    : found.elements[i] == wanted.elements[i];
    if (!agrees) wrong.push_back(i);
  }
  if (wrong.empty()) return "";
  std::string text = fmt::format("{} wrong in {}", wrong.size(), to_string(wanted.type));
  wrong.resize(std::min<size_t>(wrong.size(), 4));
  for (const size_t i : wrong) {
    text += fmt::format("; at {}, {} for {}", i, element_text(found, i), element_text(wanted, i));
  }
  return text;
}

Term Case::given(const Array& array) {
  arguments_.push_back(array);
  return term(inputs_.emplace_back(input(array.type)));
}

Term Case::given(const Type& type, const std::vector<double>& values) {
  return given(make_array(type, values));
}

Term Case::uniform(const Shape& shape, double low, double high, sx_dtype dtype) {
  constexpr int64_t steps = int64_t{1} << 40;
  std::vector<double> values(product(shape));
  for (double& value : values) value = low + (high - low) * double(below(steps)) / steps;
  return given({dtype, shape}, values);
}

Term Case::whole(const Type& type, int64_t low, int64_t high) {
  Array array{type, std::vector<Element>(type.count())};
  for (Element& element : array.elements) {
    element = cast_element(low + below(high - low + 1), SX_I64, type.dtype);
  }
  return given(array);
}

Term Case::small(const Shape& shape, sx_dtype dtype) {
  return dtype == SX_BOOL ? whole({dtype, shape}, 0, 1) : whole({dtype, shape}, -4, 4);
}

Term Case::total(Id x) { return term(reshape(reduce(SX_SUM, x, Shape(type(x).rank, 1)), {})); }

void Case::expect(const std::string& label, Id output, Tolerance tolerance) {
  outputs_.push_back(output);
  expectations_.push_back({label, tolerance});
}

void Case::expect_gradients(const Ids& outputs, const Ids& variables, Tolerance tolerance) {
  Ids weights;
  for (const Id output : outputs) {
    const Type of_output = type(output);
    const double scale = 1 / std::sqrt(double(of_output.count()));  // keeps their sums near 1
    weights.push_back(uniform(of_output.shape(), -scale, scale, of_output.dtype));
  }
  const Ids gradients = ir::differentiate(*this, outputs, weights, variables);
  for (size_t i = 0; i < gradients.size(); ++i) {
    expect(fmt::format("gradient {}", i), gradients[i], tolerance);
  }
}

ir::Graph Case::graph() const { return ir::simplify(*extract(inputs_, outputs_)); }

Arrays Case::run(const Target& device, uint32_t threads) const {
  return Runner(device, graph(), 0, threads).run(arguments_);
}

std::string Case::mismatches(const Target& device, size_t state_count) const {
  const ir::Graph program = graph();
  const Arrays wanted = Runner("interp", program, state_count).run(arguments_);
  std::string report;
  try {
    Runner runner(device, program, state_count);
    runner.run(arguments_);  // leaves working memory dirty, as every step but the first finds it
    const Arrays found = runner.run(arguments_);
    if (const auto& fault = runner.fault()) report += "a check failed: " + fault->message + "\n";
    for (size_t i = 0; i < wanted.size(); ++i) {
      const auto& [label, tolerance] = expectations_[i];
      const std::string text = difference(found[i], wanted[i], tolerance);
      if (!text.empty()) report += fmt::format("{} (%{}): {}\n", label, program->outputs[i], text);
    }
  } catch (const std::exception& failure) {
    report += std::string(failure.what()) + "\n";
  }
  return report.empty() ? "" : report + ir::to_text(*program);
}

ir::Graph trace(const std::vector<Type>& inputs, const std::function<Ids(const Terms&)>& function) {
  ir::Builder builder;
  Terms terms;
  for (const Type& type : inputs) terms.push_back({builder, builder.input(type)});
  return builder.extract({terms.begin(), terms.end()}, function(terms));
}

}  // namespace sx::conformance
