#include "core/repl/calculator.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/ir/simplify.hpp"

namespace sx::repl {
namespace {

// A node of `builder` with the value of a node of the trace.
std::optional<Id> closed(ir::Builder& builder, const lang::Trace& trace, Id id,
                         std::map<Id, Id>& known) {
  const ir::Ids inputs = trace.builder.inputs_of({id});
  for (const Id input : inputs) {
    if (known.contains(input)) continue;
    const auto parameter = trace.parameters.find(input);
    if (parameter == trace.parameters.end()) return {};
    const auto first = closed(builder, trace, parameter->second.first_value, known);
    if (!first) return {};
    known[input] = *first;
  }
  return builder.call(*trace.builder.extract(inputs, {id}), ir::renumber(inputs, known))[0];
}

Id ends_only(ir::Builder& builder, Id x) {
  constexpr int64_t each_end = 3;
  std::vector<int64_t> rotation(builder.type(x).rank);
  std::iota(rotation.begin(), rotation.end(), 1);
  rotation.back() = 0;
  for (size_t axis = 0; axis < rotation.size(); ++axis) {
    const int64_t size = builder.type(x).dims[0];
    if (size > 2 * each_end) {
      const std::vector<int64_t> ends{0, 1, 2, size - 3, size - 2, size - 1};
      x = builder.gather(x, builder.integers({SX_I64, {2 * each_end}}, ends));
    }
    x = builder.transpose(x, rotation);
  }
  return x;
}

}  // namespace

host::Device& Calculator::device() {
  // A module required since then may have brought kernels.
  if (plugins_.files().size() != known_files_) device_.reset();
  if (!device_) device_.emplace(plugins_.backend(backend_), options_);
  known_files_ = plugins_.files().size();
  return *device_;
}

std::optional<Excerpt> Calculator::compute(const lang::Trace& trace, Id tensor,
                                           int64_t most_elements) {
  ir::Builder builder;
  std::map<Id, int64_t> numbers = trace.late_constants;
  numbers.insert({{trace.seed, 0}, {trace.step, 1}});
  std::map<Id, Id> known;
  for (const auto& [input, number] : numbers)
    known[input] = builder.integers({SX_I64, {}}, {number});

  const std::optional<Id> whole = closed(builder, trace, tensor, known);
  if (!whole) return {};
  const Type type = builder.type(*whole);
  const Id shown = type.count() > most_elements ? ends_only(builder, *whole) : *whole;
  return Excerpt{type, builder.type(shown).shape(),
                 run(ir::simplify(*builder.extract({}, {shown})))};
}

std::vector<Element> Calculator::run(const ir::Graph& graph) {
  const Type type = type_at(*graph, graph->outputs[0]);
  std::vector<std::byte> bytes(type.bytes());
  std::optional<host::Fault> fault;
  {
    const host::Executable executable = device().compile(graph);
    const host::Buffer result = device().allocate(bytes.size());
    device().execute(executable, {}, {result.get()});
    fault = device().synchronize();
    device().download(bytes.data(), result, bytes.size());
  }
  if (!fault) return load_elements(type, bytes.data());
  device_.reset();  // it would report this fault for ever
  throw Error(fmt::format("{}: {}", fault->message, fault->value), fault->origin);
}

}  // namespace sx::repl
