// Compares operators and layers with what pytorch/record.py recorded.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/host/plugins.hpp"
#include "core/ir/differentiate.hpp"
#include "core/ir/simplify.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/interpreter.hpp"
#include "tests/backends/runner.hpp"

namespace sx::test {
namespace {

using namespace lang;

// From [dtype shape elements...].
Array to_array(const Value& value) {
  const Values parts = as_list(value, "an array");
  std::vector<double> elements;
  for (const Value& element : parts.subspan(2)) elements.push_back(as_number(element, ""));
  return make_array({as_dtype(parts[0], ""), as_shape(parts[1], "")}, elements);
}

bool is_close(double actual, double expected) {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= 1e-5 * std::abs(expected) + 2e-6;
}

// Every case, as one graph.
class Cases {
 public:
  Cases() : plugins_({}), interpreter_(plugins_) {
    Module& module = interpreter_.modules.open_interactive();
    interpreter_.modules.evaluate(
        module, lang::read_file(SEXPGPU_SOURCE_FOLDER "/tests/lang/pytorch/cases.sx"));
    const auto defined = [&](const char* name) {
      return as_list(module.find(intern(name))->value, name);
    };
    ir::Ids inputs;
    for (const Value& input : defined("inputs")) {
      inputs.push_back(as_tensor(as_list(input, "")[0], "").id);
      arguments_.push_back(to_array(as_list(input, "")[1]));
    }
    interpreter_.trace.begin(Trace::Phase::training);
    for (const Value& each : defined("cases")) add(as_list(each, ""), {&module});
    graph_ = ir::simplify(*interpreter_.trace.builder.extract(inputs, outputs_));
  }

  void expect_agreement(const std::string& device) const {
    const Arrays results = Runner(device, graph_).run(arguments_);
    ASSERT_GT(results.size(), 500);
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_EQ(to_string(results[i].type), to_string(expected_[i].type)) << labels_[i];
      const std::vector<double> actual = results[i].values(), expected = expected_[i].values();
      std::string differences;
      for (size_t j = 0; j < actual.size(); ++j) {
        if (is_close(actual[j], expected[j])) continue;
        differences += fmt::format(" [{}] {:.7g} for {:.7g};", j, actual[j], expected[j]);
      }
      EXPECT_TRUE(differences.empty()) << labels_[i] << ":" << differences;
    }
  }

 private:
  // An expression and its value, then each variable and the gradient in it.
  void add(Values parts, Scope scope) {
    const auto traced = [&](const Value& form) {
      return as_tensor(interpreter_.evaluate(form, scope), show(form)).id;
    };
    const std::string label = show(parts[0], 200);
    const Id result = traced(parts[0]);
    expect(label, result, parts[1]);

    ir::Builder& builder = interpreter_.trace.builder;
    std::vector<double> weights(builder.type(result).count());
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = 1 + double(i % 7) / 4;
    for (size_t i = 2; i < parts.size(); i += 2) {
      const Id cotangent = builder.constant(builder.type(result), weights);
      expect(label + " in " + show(parts[i]),
             ir::differentiate(builder, {result}, {cotangent}, {traced(parts[i])})[0],
             parts[i + 1]);
    }
  }

  void expect(const std::string& label, Id output, const Value& array) {
    labels_.push_back(label);
    outputs_.push_back(output);
    expected_.push_back(to_array(array));
  }

  host::Plugins plugins_;
  Interpreter interpreter_;
  Arrays arguments_, expected_;
  std::vector<std::string> labels_;
  ir::Ids outputs_;
  ir::Graph graph_;
};

void expect_agreement(const std::string& device) {
  try {
    Cases().expect_agreement(device);
  } catch (const Error& error) {
    FAIL() << render(error, false);
  }
}

TEST(PyTorch, AgreesWithTheInterpreter) { expect_agreement("interp"); }
TEST(PyTorch, AgreesWithTheCpu) { expect_agreement("cpu"); }

}  // namespace
}  // namespace sx::test
