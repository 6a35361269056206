#include "core/experiment/forward.hpp"

#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

// A layer answers for its own errors, and a function's definition for the call.
Value call(Interpreter& interpreter, const Definition& callee, Values arguments) {
  const Site site = callee.value.record() != nullptr ? nullptr : callee.origin;
  return interpreter.call(callee.value, arguments, site);
}

Value make_batch(Interpreter& interpreter, const data::LoaderSpec& loader, int64_t records,
                 ir::Ids& inputs) {
  Trace& trace = interpreter.trace;
  std::vector<Value> fields;
  for (const data::FieldSpec& field : loader.fields) {
    Shape sizes = field.type.shape();
    sizes.insert(sizes.begin(), records);
    interpreter.blaming(user_origin(loader.origin), [&] { checked(sizes); });
    trace.builder.set_origin(field.origin);
    const Id input = inputs.emplace_back(trace.builder.input({field.type.dtype, sizes}));
    trace.loader_of[input] = loader.origin;
    fields.insert(fields.end(), {Keyword{intern(field.name)}, interpreter.tensor(input)});
  }
  return interpreter.heap.record({intern("batch"), interpreter.heap.list(fields), loader.origin});
}

struct Example {
  Value inputs, targets;
};

Example prepare(Interpreter& interpreter, const Definition& definition, const Value& batch) {
  const Value prepared = call(interpreter, definition, {&batch, 1});
  const Values pairs = as_pairs(prepared, "what `prepare` gives");
  const std::vector<std::string> known{":inputs", ":targets"};
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const std::string key = show(pairs[i]);
    if (std::ranges::find(known, key) != known.end()) continue;
    throw Error(fmt::format("`prepare` gives :inputs and :targets, not {}{}", key,
                            did_you_mean(key, known)),
                site_of(pairs[i]));
  }
  const auto part = [&](std::string_view name) {
    const Value* value = find_value(pairs, Keyword{intern(name)});
    if (value == nullptr) throw Error(fmt::format("`prepare` gives no :{}", name));
    for (const Value& item : one_or_many(*value)) as_tensor(item, fmt::format(":{}", name));
    return *value;
  };
  return {part("inputs"), part("targets")};
}

void add_metric(Interpreter& interpreter, const std::string& name, const Value& value,
                const sx_origin* origin, Forward& forward) {
  if (name == "lr" || name == "grad-norm") {
    throw Error(fmt::format("the run itself logs :{}; give this metric another name", name));
  }
  if (!value.is<Tensor>() && !value.is_number()) reject(value, "the " + name, "a tensor");
  const Tensor x = to_tensor(interpreter, value, SX_F32);
  ir::Builder& builder = interpreter.trace.builder;
  builder.set_origin(origin);
  const Id sum = builder.reshape(builder.reduce(SX_SUM, x.id, Shape(x.type().rank, 1)), {});
  const Id count = builder.full(builder.type(sum), double(x.type().count()));
  forward.names.push_back(name);
  forward.metrics.push_back(builder.pointwise(SX_DIV, {sum, count}));
}

void add_metrics(Interpreter& interpreter, const Value& result, const sx_origin* origin,
                 Forward& forward) {
  const Values pairs =
      result.list() != nullptr ? as_pairs(result, "what `objective` gives") : Values();
  const Value* loss = pairs.empty() ? &result : find_value(pairs, Keyword{intern("loss")});
  if (loss == nullptr) throw Error("`objective` gives a list without :loss");
  if (!is_float(as_tensor(*loss, "the loss").type().dtype)) reject(*loss, "the loss", "floats");
  add_metric(interpreter, "loss", *loss, origin, forward);
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const std::string& name = *as_keyword(pairs[i], "a metric's name").name;
    if (name != "loss") add_metric(interpreter, name, pairs[i + 1], origin, forward);
  }
}

}  // namespace

Forward trace_forward(Interpreter& interpreter, const RunFile& file, const data::LoaderSpec& loader,
                      int64_t records) {
  Forward forward;
  const Value batch = make_batch(interpreter, loader, records, forward.fields);
  const Example example = interpreter.blaming(
      file.prepare.origin, [&] { return prepare(interpreter, file.prepare, batch); });
  for (const Value& input : one_or_many(example.inputs)) {
    forward.model_inputs.push_back(as_tensor(input, ":inputs").type());
  }
  const Value prediction = interpreter.blaming(file.model.origin, [&] {
    return call(interpreter, file.model, one_or_many(example.inputs));
  });
  interpreter.blaming(file.objective.origin, [&] {
    const Value result = call(interpreter, file.objective, std::array{prediction, example.targets});
    add_metrics(interpreter, result, file.objective.origin, forward);
  });
  return forward;
}

}  // namespace sx::experiment
