// Compares operators and layers with what pytorch/record.py recorded.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstring>
#include <iterator>
#include <sstream>

#include "core/host/plugins.hpp"
#include "core/ir/differentiate.hpp"
#include "core/ir/simplify.hpp"
#include "core/lang/builtins.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/interpreter.hpp"
#include "tests/backends/runner.hpp"
#include "tests/support/scratch.hpp"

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

const std::string without_a_counterpart =
    // Random, so no two programs give the same values. Other tests check their distributions.
    " uniform normal random-integers bernoulli categorical dropout random-flip random-crop"
    " fan-in-uniform"
    // They give no tensor.
    " shape rank size dtype float? pi nan graph hugging-face stored-as blocks-stored-as head-size"
    // They only check.
    " check check-indices check-gradient expect-features expect-setting"
    // They define and run things, and compute nothing.
    " defop with-dims make-layer deflayer part defoptimizer defrun"
    // They describe data.
    " loader field files windows portion take pairs columns mixture"
    " make-tokenizer byte-tokenizer gpt2-tokenizer";

Names symbols_in(std::string text) {
  std::ranges::replace_if(text, [](char c) { return std::strchr("()[]'", c) != nullptr; }, ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// Those in the lines that state a case, or make a layer for one.
Names recorded_symbols() {
  std::istringstream lines(test::read_file(SEXPGPU_SOURCE_FOLDER "/tests/lang/pytorch/cases.sx") +
                           test::read_file(SEXPGPU_SOURCE_FOLDER "/tests/experiment/pytorch.txt"));
  Names symbols;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  ['") || line.starts_with("=== ") || line.ends_with("; a layer"))
      symbols.merge(symbols_in(line));
  }
  return symbols;
}

// As against the forms, and the functions of lists and text.
bool is_for_tensors(const Definition& definition) {
  if (definition.origin != nullptr)
    return !std::string_view(definition.origin->file).ends_with("/basics.sx");
  const auto is_in = [&](std::span<const Builtin> table) {
    return std::ranges::count(table, definition.value.function()->native, &Builtin::native) != 0;
  };
  return is_in(arithmetic_builtins()) || is_in(tensor_builtins());
}

TEST(PyTorch, HasACaseForEveryPublicOperatorLayerAndOptimizer) {
  host::Plugins plugins({});
  Interpreter interpreter(plugins);
  const Module& prelude = interpreter.modules.prelude();
  const Names recorded = recorded_symbols();
  Names unrecorded;
  for (const Module* module : {&prelude, &interpreter.modules.require("sexpgpu/nn", prelude),
                               &interpreter.modules.require("sexpgpu/optim", prelude)}) {
    for (const Name name : module->exports()) {
      if (!name->starts_with('%') && is_for_tensors(*module->find(name)) &&
          !recorded.contains(*name))
        unrecorded.insert(*name);
    }
  }
  EXPECT_THAT(unrecorded, testing::ContainerEq(symbols_in(without_a_counterpart)))
      << "add a case to tests/lang/pytorch/record.py, and run it";
}

}  // namespace
}  // namespace sx::test
