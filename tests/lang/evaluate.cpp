#include "tests/lang/evaluate.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/host/plugins.hpp"
#include "core/ir/simplify.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/interpreter.hpp"
#include "tests/backends/runner.hpp"

namespace sx::test {
namespace {

std::string compute(const lang::Trace& trace, lang::Tensor tensor) {
  const ir::Ids inputs = trace.builder.inputs_of({tensor.id});
  Arrays arguments;
  for (const Id input : inputs) {
    const auto late = trace.late_constants.find(input);
    const int64_t value = late == trace.late_constants.end() ? 1 : late->second;
    arguments.push_back(make_array({SX_I64, {}}, {double(value)}));
  }
  Runner runner("interp", ir::simplify(*trace.builder.extract(inputs, {tensor.id})));
  const Array result = runner.run(arguments)[0];
  if (runner.fault()) return "fault: " + runner.fault()->message;
  std::string text = to_string(result.type);
  for (const double value : result.values()) text += fmt::format(" {:.5g}", value + 0.0);
  return text;
}

}  // namespace

std::string evaluate(const std::string& program) {
  host::Plugins plugins({});
  lang::Interpreter interpreter(plugins);
  const lang::Value value = interpreter.modules.load({"test.sx", "", "", program}).last_value;
  const auto* tensor = value.get_if<lang::Tensor>();
  return tensor != nullptr ? compute(interpreter.trace, *tensor) : lang::show(value, 1000);
}

void expect_values(const std::vector<Example>& examples, const std::string& preamble) {
  for (const auto& [program, value] : examples) {
    try {
      EXPECT_EQ(evaluate(preamble + program), value) << program;
    } catch (const Error& error) {
      ADD_FAILURE() << lang::render(error, false);
    }
  }
}

}  // namespace sx::test
