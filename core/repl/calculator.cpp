#include "core/repl/calculator.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/ir/simplify.hpp"

namespace sx::repl {
namespace {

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

// A graph whose only inputs are stored weights.
struct Calculator::Closure {
  ir::Builder builder;
  std::map<Id, Id> known;  // the builder's node for an input of the trace
  ir::Ids stored;          // the inputs of the trace that stay inputs
};

// A node of the closure with the value of a node of the trace.
std::optional<Id> Calculator::closed(const lang::Trace& trace, Id id, Closure& closure) {
  auto& [builder, known, stored] = closure;
  const ir::Ids inputs = trace.builder.inputs_of({id});
  for (const Id input : inputs) {
    if (known.contains(input)) continue;
    if (model_ != nullptr && model_->is_stored(input)) {
      known[stored.emplace_back(input)] = builder.input(trace.builder.type(input));
      continue;
    }
    const auto parameter = trace.parameters.find(input);
    if (parameter == trace.parameters.end()) return {};
    const auto first = closed(trace, parameter->second.first_value, closure);
    if (!first) return {};
    known[input] = *first;
  }
  return builder.call(*trace.builder.extract(inputs, {id}), ir::renumber(inputs, known))[0];
}

void Calculator::close_device() {
  weights_.clear();
  device_.reset();
}

void* Calculator::buffer_of(Id stored) {
  if (!weights_.contains(stored)) {
    const std::string_view elements = model_->elements_of(stored);
    host::Buffer buffer = device().allocate(elements.size());
    device().upload(buffer, elements.data(), elements.size());
    weights_[stored] = std::move(buffer);
  }
  return weights_[stored].get();
}

host::Device& Calculator::device() {
  // A module required since then may have brought kernels.
  if (plugins_.files().size() != known_files_) close_device();
  if (!device_) device_.emplace(plugins_.backend(backend_), options_);
  known_files_ = plugins_.files().size();
  return *device_;
}

std::optional<Excerpt> Calculator::compute(const lang::Trace& trace, Id tensor,
                                           int64_t most_elements) {
  Closure closure;
  auto& [builder, known, stored] = closure;
  std::map<Id, int64_t> numbers = trace.late_constants;
  numbers[trace.seed] = model_ != nullptr ? model_->seed() : 0;
  numbers[trace.step] = model_ != nullptr ? model_->step() : 1;
  for (const auto& [input, number] : numbers)
    known[input] = builder.integers({SX_I64, {}}, {number});

  const std::optional<Id> whole = closed(trace, tensor, closure);
  if (!whole) return {};
  const Type type = builder.type(*whole);
  const Id shown = type.count() > most_elements ? ends_only(builder, *whole) : *whole;
  return Excerpt{type, builder.type(shown).shape(),
                 run(ir::simplify(*builder.extract(ir::renumber(stored, known), {shown})), stored)};
}

std::vector<Element> Calculator::run(const ir::Graph& graph, const ir::Ids& stored) {
  std::vector<void*> inputs;
  for (const Id parameter : stored) inputs.push_back(buffer_of(parameter));
  const Type type = type_at(*graph, graph->outputs[0]);
  std::vector<std::byte> bytes(type.bytes());
  std::optional<host::Fault> fault;
  {
    const host::Executable executable = device().compile(graph);
    const host::Buffer result = device().allocate(bytes.size());
    device().execute(executable, inputs, {result.get()});
    fault = device().synchronize();
    device().download(bytes.data(), result, bytes.size());
  }
  if (!fault) return load_elements(type, bytes.data());
  close_device();  // it would report this fault for ever
  throw Error(fmt::format("{}: {}", fault->message, fault->value), fault->origin);
}

}  // namespace sx::repl
