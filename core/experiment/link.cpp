#include "core/experiment/link.hpp"

#include <cmath>

#include "core/ir/simplify.hpp"

namespace sx::experiment {
namespace {

using ir::Ids;

Type f32_scalar() { return {SX_F32, {}}; }

void append(Ids& all, const Ids& more) { all.insert(all.end(), more.begin(), more.end()); }

// A new graph, and what each input of the trace stands for in it.
class Linker {
 public:
  explicit Linker(const Traced& traced) : trace(traced.interpreter.trace) {}

  Id add_input(const Type& type) { return inputs.emplace_back(builder.input(type)); }

  void add_inputs(const Ids& traced) {
    for (const Id input : traced) bound[input] = add_input(trace.builder.type(input));
  }

  Ids call(const Piece& piece) {
    for (const Id input : piece.inputs) {
      const auto late = trace.late_constants.find(input);
      if (late == trace.late_constants.end()) continue;
      bound[input] = builder.integers(trace.builder.type(input), {late->second});
    }
    return builder.call(*piece.graph, ir::renumber(piece.inputs, bound));
  }

  ir::Graph finish(const Ids& outputs) const {
    return ir::simplify(*builder.extract(inputs, outputs));
  }

  const lang::Trace& trace;
  ir::Builder builder;
  Ids inputs;
  std::unordered_map<Id, Id> bound;
};

class StepLinker : Linker {
 public:
  explicit StepLinker(const Traced& traced)
      : Linker(traced), traced_(traced), settings_(traced.file.settings) {
    add_inputs(traced.state_inputs);
    add_inputs({trace.seed, trace.step});
    for (const Id field : traced.training.fields) {
      const Type batch = trace.builder.type(field);
      Shape sizes = batch.shape();
      sizes.insert(sizes.begin(), settings_.microbatches);
      stacked_fields_.push_back(add_input({batch.dtype, sizes}));
    }
  }

  Program link() {
    builder.set_origin(traced_.file.objective.origin);
    const Ids sums =
        sum_over_microbatches(traced_.training.piece, mean_counts(), traced_.updated_buffers);
    const auto metric_count = std::ssize(traced_.training.metrics);
    Ids metrics(sums.begin(), sums.begin() + metric_count);
    Ids gradients(sums.begin() + metric_count, sums.end());
    metrics[0] = check_finite(metrics[0], "the loss is not finite");
    const Id squared = check_finite(squared_norm(gradients), "the gradient is not finite");

    Program program;
    for (const std::string& name : traced_.training.metrics)
      program.metrics.push_back("train/" + name);
    builder.set_origin(traced_.file.optimizer.origin);
    for (const auto& [name, piece] : traced_.rates) {
      program.metrics.push_back(name);
      metrics.push_back(check_rate(call(piece)[0]));
    }
    const Id norm = builder.pointwise(SX_SQRT, {squared});
    metrics.push_back(norm);  // without clipping, an output that only holds its check
    if (settings_.clip_norm) {
      program.metrics.emplace_back("train/grad-norm");
      clip(gradients, norm);
    }

    Ids outputs = next_states(gradients);
    append(outputs, metrics);
    program.graph = finish(outputs);
    return program;
  }

 private:
  Id number(double value) { return builder.full(f32_scalar(), value); }

  // The sums of the piece's outputs. `means` are the values of the trace's step means. The piece's
  // last outputs are not summed: they are what `buffers` hold in the next turn, and afterwards.
  Ids sum_over_microbatches(const Piece& piece, const Ids& means, const Ids& buffers = {}) {
    const Id turn = bound[trace.turn] = builder.input(trace.builder.type(trace.turn));
    for (size_t i = 0; i < stacked_fields_.size(); ++i) {
      bound[traced_.training.fields[i]] = builder.gather(stacked_fields_[i], turn);
    }
    Ids stand_ins;
    for (size_t i = 0; i < means.size(); ++i) {
      bound[traced_.step_means[i]] = stand_ins.emplace_back(builder.input(f32_scalar()));
    }

    Ids body_inputs{turn};
    Ids first = ir::renumber(buffers, bound);
    for (const Id buffer : buffers) {
      bound[buffer] = body_inputs.emplace_back(builder.input(trace.builder.type(buffer)));
    }
    const Ids terms = call(piece);
    Ids next(terms.end() - std::ssize(buffers), terms.end());
    for (const Id term : std::span(terms).first(terms.size() - buffers.size())) {
      const ir::OriginScope scope(builder, builder.node(term).origin);
      const Id sum = body_inputs.emplace_back(builder.input(builder.type(term)));
      first.push_back(builder.full(builder.type(term), 0));
      next.push_back(builder.pointwise(SX_ADD, {sum, term}));
    }
    append(body_inputs, inputs);
    append(body_inputs, stand_ins);
    Ids fixed = inputs;
    append(fixed, means);
    const Ids last =
        builder.loop(settings_.microbatches, builder.extract(body_inputs, next), first, fixed);
    for (size_t i = 0; i < buffers.size(); ++i) bound[buffers[i]] = last[i];
    return {last.begin() + std::ssize(buffers), last.end()};
  }

  Ids mean_counts() {
    if (!traced_.counts) return {};
    Ids means = sum_over_microbatches(*traced_.counts, {});
    for (Id& mean : means) {
      mean = builder.pointwise(SX_DIV, {mean, number(double(settings_.microbatches))});
    }
    return means;
  }

  Id check_finite(Id x, const std::string& message) {
    const Id size = builder.pointwise(SX_ABS, {x});
    return builder.check(x, builder.pointwise(SX_LESS, {size, number(INFINITY)}), message);
  }

  Id check_rate(Id rate) {
    const Id is_usable =
        builder.pointwise(SX_AND, {builder.pointwise(SX_LESS_EQUAL, {number(0), rate}),
                                   builder.pointwise(SX_LESS, {rate, number(INFINITY)})});
    return builder.check(rate, is_usable, "the learning rate is negative or not finite");
  }

  Id squared_norm(const Ids& tensors) {
    Id total = number(0);
    for (const Id x : tensors) {
      const Id squares = builder.pointwise(SX_MUL, {x, x});
      const Id sum = builder.reduce(SX_SUM, squares, Shape(builder.type(x).rank, 1));
      total = builder.pointwise(SX_ADD, {total, builder.reshape(sum, {})});
    }
    return total;
  }

  void clip(Ids& gradients, Id norm) {
    const Id padded = builder.pointwise(SX_ADD, {norm, number(1e-6)});
    const Id ratio = builder.pointwise(SX_DIV, {number(*settings_.clip_norm), padded});
    const Id scale = builder.pointwise(SX_MINIMUM, {ratio, number(1)});
    for (Id& gradient : gradients) {
      const Id scales = builder.broadcast(scale, builder.type(gradient).shape());
      gradient = builder.pointwise(SX_MUL, {gradient, scales});
    }
  }

  Ids next_states(const Ids& gradients) {
    std::unordered_map<Id, Id> next;
    for (const Id state : traced_.state_inputs) next[state] = bound.at(state);
    const std::vector<const Parameter*> trained = traced_.trained();
    for (size_t i = 0; i < gradients.size(); ++i) {
      const Parameter& parameter = *trained[i];
      bound[parameter.gradient] = gradients[i];
      const Ids values = call(parameter.update);
      for (size_t j = 0; j < values.size(); ++j) next[parameter.states[j]] = values[j];
    }
    return ir::renumber(traced_.state_inputs, next);
  }

  const Traced& traced_;
  const Settings& settings_;
  Ids stacked_fields_;
};

}  // namespace

ir::Graph link_initialization(const Traced& traced, bool with_parameters) {
  Linker linker(traced);
  linker.add_inputs({linker.trace.seed});
  std::unordered_map<Id, Id> first;
  for (const Parameter& parameter : traced.parameters) {
    const Ids values = linker.call(parameter.initialize);
    for (size_t i = 0; i < values.size(); ++i) first[parameter.states[i]] = values[i];
  }
  Ids outputs;
  for (size_t i = 0; i < traced.states.size(); ++i) {
    if (traced.states[i].is_parameter && !with_parameters) continue;
    outputs.push_back(first.at(traced.state_inputs[i]));
  }
  return linker.finish(outputs);
}

Program link_step(const Traced& traced) { return StepLinker(traced).link(); }

Program link_evaluation(const Traced& traced, const Pass& pass) {
  Linker linker(traced);
  linker.add_inputs(traced.state_inputs);
  linker.add_inputs({linker.trace.seed, linker.trace.step});
  linker.add_inputs(pass.fields);
  Program program{linker.finish(linker.call(pass.piece))};
  for (const std::string& name : pass.metrics) program.metrics.push_back("eval/" + name);
  return program;
}

ir::Graph link_inference(const Traced& traced, Id input, Id output) {
  Linker linker(traced);
  const lang::Trace& trace = linker.trace;
  for (size_t i = 0; i < traced.states.size(); ++i) {
    if (traced.states[i].is_parameter) linker.add_inputs({traced.state_inputs[i]});
  }
  linker.add_inputs({input});
  const auto integer = [&](int64_t value) {
    return linker.builder.integers({SX_I64, {}}, {value});
  };
  linker.bound[trace.seed] = integer(traced.file.settings.seed);
  linker.bound[trace.step] = integer(trace.late_constants.at(trace.total_steps));
  const Ids needed = trace.builder.inputs_of({output});
  return linker.finish(linker.call({"inference", trace.builder.extract(needed, {output}), needed}));
}

}  // namespace sx::experiment
