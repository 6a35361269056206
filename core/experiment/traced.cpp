#include "core/experiment/traced.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/experiment/forward.hpp"
#include "core/experiment/masked_means.hpp"
#include "core/ir/differentiate.hpp"
#include "core/ir/precision.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

Type scalar() { return {SX_F32, {}}; }

// The graph of `outputs`, from the inputs that they need and from `boundary`.
Piece cut(const Traced& traced, const std::string& name, const ir::Ids& outputs,
          const ir::Ids& boundary = {}) {
  const Trace& trace = traced.interpreter.trace;
  ir::Ids inputs = trace.builder.inputs_of(outputs);
  for (const Id input : inputs) {
    if (!trace.parameters.contains(input) || traced.input_names.contains(input)) continue;
    throw Error(
        "this parameter is used, but is not a part of `model`, so it would never be "
        "trained or saved; make it in the parts of a `deflayer`",
        trace.builder.node(input).origin);
  }
  inputs.insert(inputs.end(), boundary.begin(), boundary.end());
  return {name, trace.builder.extract(inputs, outputs), inputs};
}

// A mask may depend on a product, and then the rounded graph has a step mean of its own for it.
void round_products(Trace& trace, ir::Ids& values) {
  const auto count = std::ssize(values);
  values.insert(values.end(), trace.step_means.begin(), trace.step_means.end());
  values = ir::with_bf16_products(trace.builder, values);
  trace.step_means.assign(values.begin() + count, values.end());
  values.resize(count);
}

// `values` become the metrics, then the next value of each buffer that the pass updates.
Pass trace_pass(Traced& traced, Trace::Phase phase, const data::LoaderSpec& loader, int64_t records,
                ir::Ids& values) {
  Trace& trace = traced.interpreter.trace;
  trace.begin(phase, records);
  const Forward forward = trace_forward(traced.interpreter, traced.file, loader, records);
  for (size_t i = 0; i < forward.fields.size(); ++i) {
    traced.input_names[forward.fields[i]] = loader.fields[i].name;
  }
  values = forward.metrics;
  for (const Id state : traced.state_inputs) {
    if (!trace.updated_buffers.contains(state)) continue;
    traced.updated_buffers.push_back(state);
    values.push_back(trace.updated_buffers.at(state));
  }
  if (traced.file.settings.precision == SX_BF16) round_products(trace, values);
  return {forward.fields, forward.names, forward.model_inputs};
}

void find_unreached(Traced& traced, Id loss) {
  const Trace& trace = traced.interpreter.trace;
  const std::unordered_set<Id> reached = ir::reached_by_gradient(trace.builder, loss);
  if (std::ranges::none_of(reached, [&](Id id) { return trace.parameters.contains(id); })) {
    throw Error(
        "the loss depends on no parameter of `model`, unless through a comparison, an integer or "
        "`stop-gradient`",
        traced.file.objective.origin);
  }
  for (Parameter& parameter : traced.parameters)
    parameter.is_reached = reached.contains(parameter.states[0]);
  if (std::ranges::none_of(traced.trained(), &Parameter::is_reached)) {
    throw Error("every parameter that the loss depends on is frozen", traced.file.optimizer.origin);
  }
}

void trace_training(Traced& traced) {
  Trace& trace = traced.interpreter.trace;
  ir::Builder& builder = trace.builder;
  const RunFile& file = traced.file;
  ir::Ids values;
  traced.training = trace_pass(traced, Trace::Phase::training, file.train_loader,
                               file.train_loader.batch_size, values);
  const auto metrics = std::span(values).first(traced.training.metrics.size());

  builder.set_origin(file.objective.origin);
  if (file.settings.microbatches > 1) {
    for (Id& metric : metrics) metric = as_share(trace, metric);
  }
  const Id share = builder.full(scalar(), 1.0 / double(file.settings.microbatches));
  ir::Ids outputs;
  for (const Id metric : metrics) outputs.push_back(builder.pointwise(SX_MUL, {metric, share}));
  find_unreached(traced, metrics[0]);
  ir::Ids weights;
  for (const Parameter* parameter : traced.trained()) weights.push_back(parameter->states[0]);
  const ir::Ids gradients = ir::differentiate(builder, {metrics[0]}, {share}, weights);
  outputs.insert(outputs.end(), gradients.begin(), gradients.end());
  outputs.insert(outputs.end(), values.begin() + std::ssize(metrics), values.end());

  traced.step_means = step_means_behind(trace, values);
  traced.training.piece = cut(traced, "gradient", outputs, traced.step_means);
  ir::Ids counts;
  for (const Id mean : traced.step_means) {
    counts.push_back(builder.node(mean).operands[0]);
    traced.input_names[mean] = "mean-count";
  }
  if (!counts.empty()) traced.counts = cut(traced, "counts", counts);
}

void add_state(Traced& traced, const std::string& name, Id input, bool is_parameter) {
  traced.states.push_back({name, traced.interpreter.trace.builder.type(input), is_parameter});
  traced.state_inputs.push_back(input);
  traced.input_names[input] = name;
}

// Of a parameter, and then of the optimizer's states for it. Stored weights may replace the
// parameters, so only those states can start from one.
Piece cut_first_values(const Traced& traced, const std::string& name,
                       std::span<const Trace::State> states) {
  const Trace& trace = traced.interpreter.trace;
  ir::Ids values;
  for (const Trace::State& state : states) {
    for (const Id input : trace.builder.inputs_of({state.first_value})) {
      if (input == trace.seed || input == states[0].input || trace.late_constants.contains(input))
        continue;
      throw Error("a first value cannot depend on another parameter, a gradient or the step",
                  trace.builder.node(state.input).origin);
    }
    values.push_back(state.first_value);
  }
  return cut(traced, "init/" + name, values);
}

// What an optimizer's update gave for the weight and for each of its states.
ir::Ids next_values(const Trace& trace, const Value& result, std::span<const Trace::State> states) {
  const Values pairs =
      result.list() != nullptr ? as_pairs(result, "what an update gives") : Values();
  ir::Ids values;
  for (const Trace::State& state : states) {
    const bool is_weight = &state == states.data();
    const Keyword key{is_weight ? intern("weight") : state.name};
    const Value* value = is_weight && pairs.empty() ? &result : find_value(pairs, key);
    if (value == nullptr) throw Error(fmt::format("the update gives no next {}", show(key)));
    const Type type = trace.builder.type(state.input);
    const auto* tensor = value->get_if<Tensor>();
    if (tensor == nullptr || tensor->type() != type) {
      reject(*value, "the next " + show(key), to_string(type));
    }
    values.push_back(tensor->id);
  }
  if (pairs.size() > 2 * states.size()) {
    throw Error(fmt::format("the update gives {}, but reads only {} of them with `state`",
                            show(result), states.size() - 1));
  }
  return values;
}

void trace_update(Traced& traced, const Value& update, Site site, Parameter& parameter) {
  Interpreter& interpreter = traced.interpreter;
  Trace& trace = interpreter.trace;
  const Id weight = parameter.states[0];
  trace.builder.set_origin(site);
  parameter.gradient = trace.builder.input(trace.builder.type(weight));
  traced.input_names[parameter.gradient] = "gradient";
  const std::array<Value, 2> arguments{interpreter.tensor(weight),
                                       interpreter.tensor(parameter.gradient)};
  const Value result = interpreter.call(update, arguments, site);

  std::vector<Trace::State> states{trace.parameters.at(weight)};
  for (const Trace::State& state : std::exchange(trace.optimizer_states, {})) {
    states.push_back(state);
    parameter.states.push_back(state.input);
    add_state(traced, fmt::format("{}:{}", parameter.name, *state.name), state.input, false);
  }
  parameter.initialize = cut_first_values(traced, parameter.name, states);
  ir::Ids next = next_values(trace, result, states);
  // As in PyTorch. With a gradient of zero, weight decay would wear the parameter away.
  parameter.is_skipped = !parameter.is_reached &&
                         std::ranges::count(trace.builder.inputs_of(next), parameter.gradient) > 0;
  parameter.update =
      cut(traced, "update/" + parameter.name, parameter.is_skipped ? parameter.states : next);
}

// The first group's rate is the run's; with several, each is also logged under its label.
void add_rate(Traced& traced, const Group& group, const Value& rate) {
  const Tensor logged = to_tensor(traced.interpreter, rate, SX_F32);
  if (logged.type().rank != 0) reject(rate, ":lr", "a scalar");
  const Piece piece = cut(traced, "learning-rate", {logged.id});
  if (traced.rates.empty()) traced.rates.push_back({"train/lr", piece});
  const auto is_trained = [](const Group& other) { return other.optimizer != nullptr; };
  if (std::ranges::count_if(traced.groups, is_trained) > 1) {
    traced.rates.push_back({"train/lr/" + group.label, piece});
  }
}

void trace_updates(Traced& traced, const Group& group, Site site) {
  Interpreter& interpreter = traced.interpreter;
  const Values started =
      as_list(interpreter.call((*group.optimizer)["start"], {}, site), "an optimizer");
  const Value& rate = started[0];
  const Value& update = started[1];
  if (update.function() == nullptr) {
    reject(update, "an optimizer's body", "(lambda (weight gradient) ...)");
  }
  if (!interpreter.trace.optimizer_states.empty()) {
    throw Error("`state` belongs inside (lambda (weight gradient) ...)");
  }
  if (!rate.is_nil()) add_rate(traced, group, rate);
  for (const size_t i : group.members) {
    try {
      trace_update(traced, update, site, traced.parameters[i]);
    } catch (const Error& error) {
      const auto* detailed = dynamic_cast<const Diagnostic*>(&error);
      Diagnostic named = detailed != nullptr ? *detailed : Diagnostic(error.what(), error.origin);
      if (named.origin == nullptr) named.origin = group.optimizer->origin;  // with its plugin
      named.rows.push_back({traced.states[i].name, to_string(traced.states[i].type)});
      throw named;
    }
  }
}

void trace_group(Traced& traced, const Group& group) {
  if (group.optimizer != nullptr) {
    const Site site = user_origin(group.optimizer->origin);
    traced.interpreter.blaming(site, [&] { trace_updates(traced, group, site); });
    return;
  }
  for (const size_t i : group.members) {
    Parameter& frozen = traced.parameters[i];
    const Trace::State& weight = traced.interpreter.trace.parameters.at(frozen.states[0]);
    frozen.initialize = cut_first_values(traced, frozen.name, {&weight, 1});
  }
}

}  // namespace

std::vector<const Piece*> Traced::pieces() const {
  std::vector<const Piece*> all;
  for (const Parameter& parameter : parameters) all.push_back(&parameter.initialize);
  if (counts) all.push_back(&*counts);
  all.push_back(&training.piece);
  for (const Parameter* parameter : trained()) all.push_back(&parameter->update);
  if (evaluation) all.push_back(&evaluation->piece);
  return all;
}

std::vector<const Parameter*> Traced::trained() const {
  std::vector<const Parameter*> found;
  for (const Parameter& parameter : parameters) {
    if (groups[parameter.group].optimizer != nullptr) found.push_back(&parameter);
  }
  return found;
}

void trace_experiment(Traced& traced) {
  Interpreter& interpreter = traced.interpreter;
  Trace& trace = interpreter.trace;
  const RunFile& file = traced.file;
  trace.late_constants[trace.total_steps] = file.settings.steps;
  traced.input_names = {{trace.seed, "seed"},
                        {trace.step, "step"},
                        {trace.turn, "microbatch"},
                        {trace.total_steps, "total-steps"}};
  const std::vector<NamedParameter> named = name_parameters(trace, file.model.value);
  for (const auto& [name, input, layers] : named) {
    traced.parameters.push_back({name, {input}});
    add_state(traced, name, input, true);
    trace.name_streams(trace.parameters.at(input).first_value, name);
  }
  if (traced.parameters.empty()) {
    throw Error(
        "`model` has no parameters; only a layer has, such as one from `deflayer` or "
        "`sequential`",
        file.model.origin);
  }

  traced.groups = interpreter.blaming(file.optimizer.origin, [&] {
    return form_groups(*file.optimizer.value.record(), named, trace);
  });
  for (size_t group = 0; group < traced.groups.size(); ++group) {
    for (const size_t i : traced.groups[group].members) traced.parameters[i].group = group;
  }

  trace_training(traced);
  trace.begin(Trace::Phase::update);
  for (const Group& group : traced.groups) trace_group(traced, group);
  if (file.eval_loader) traced.evaluation = trace_evaluation(traced, file.eval_loader->batch_size);
}

Pass trace_evaluation(Traced& traced, int64_t records) {
  Trace& trace = traced.interpreter.trace;
  ir::Ids metrics;
  Pass pass =
      trace_pass(traced, Trace::Phase::evaluation, *traced.file.eval_loader, records, metrics);
  const std::vector<std::string> names = std::exchange(pass.metrics, {});
  ir::Ids outputs;
  for (size_t i = 0; i < metrics.size(); ++i) {
    for (const auto& [sum, weight] : weighed_terms(trace, metrics[i], records)) {
      outputs.insert(outputs.end(), {sum, weight});
      pass.metrics.push_back(names[i]);
    }
  }
  pass.piece = cut(traced, "evaluation", outputs);
  return pass;
}

}  // namespace sx::experiment
