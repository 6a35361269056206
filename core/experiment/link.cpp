#include "core/experiment/link.hpp"

#include <cmath>
#include <functional>

#include "core/experiment/sharing.hpp"
#include "core/ir/axes.hpp"
#include "core/ir/simplify.hpp"
#include "core/ir/term.hpp"
#include "core/ranks/sums.hpp"

namespace sx::experiment {
namespace {

using ir::Ids;
using ir::joined;
using ir::Term;

Type f32_scalar() { return {SX_F32, {}}; }

// A new graph, and what each input of the trace stands for in it.
class Linker {
 public:
  explicit Linker(const Traced& traced) : trace(traced.interpreter.trace) {}

  Id add_input(const Type& type) { return inputs.emplace_back(builder.input(type)); }

  void add_inputs(const Ids& traced) {
    for (const Id input : traced) bound[input] = add_input(trace.builder.type(input));
  }

  Ids arguments_of(const Piece& piece) {
    for (const Id input : piece.inputs) {
      const auto late = trace.late_constants.find(input);
      if (late == trace.late_constants.end()) continue;
      bound[input] = builder.integers(trace.builder.type(input), {late->second});
    }
    return ir::renumber(piece.inputs, bound);
  }

  Ids call(const Piece& piece) { return builder.call(*piece.graph, arguments_of(piece)); }

  // Hands over each output, with its number, before any later node is added.
  void call(const Piece& piece, const std::function<void(size_t, Id)>& take) {
    const sx_graph& graph = *piece.graph;
    std::multimap<Id, size_t> numbers;
    for (size_t i = 0; i < graph.output_count; ++i) numbers.emplace(graph.outputs[i], i);
    Ids copies = arguments_of(piece);
    for (const auto& [output, number] : numbers) {
      while (copies.size() <= output) {
        const sx_node& node = node_at(graph, Id(copies.size()));
        copies.push_back(builder.copy(node, ir::renumber(operands(node), copies)));
      }
      take(number, copies[output]);
    }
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
  // With `overlap`, it links one rank's share.
  StepLinker(const Traced& traced, std::optional<Overlap> overlap)
      : Linker(traced),
        traced_(traced),
        settings_(traced.file.settings),
        overlap_(overlap),
        turns_(settings_.microbatches / (overlap ? traced.ranks : 1)) {
    add_inputs(traced.state_inputs);
    add_inputs({trace.seed, trace.step});
    for (const Id field : traced.training.fields) {
      const Type batch = trace.builder.type(field);
      stacked_fields_.push_back(add_input({batch.dtype, ir::prefixed(turns_, batch.shape())}));
    }
    if (overlap) first_turn_ = add_input(trace.builder.type(trace.turn));
  }

  Program link() {
    builder.set_origin(traced_.file.objective.origin);
    const Ids means = mean_counts();
    const Ids sums = overlap_ ? sum_over_ranks(means)
                              : sum_over_microbatches(traced_.training.piece, turns_, means,
                                                      traced_.updated_buffers);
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

    program.graph = finish(joined(next_states(gradients), metrics));
    return program;
  }

 private:
  Term term(Id id) { return {builder, id}; }
  Term number(double value) { return term(builder.full(f32_scalar(), value)); }

  void bind_microbatch(Id turn) {
    bound[trace.turn] = first_turn_ ? builder.pointwise(SX_ADD, {*first_turn_, turn}) : turn;
    for (size_t i = 0; i < stacked_fields_.size(); ++i) {
      bound[traced_.training.fields[i]] = builder.gather(stacked_fields_[i], turn);
    }
  }

  // The sums of the piece's outputs. `means` are the values of the trace's step means. The piece's
  // last outputs are not summed: they are what `buffers` hold in the next turn, and afterwards.
  Ids sum_over_microbatches(const Piece& piece, int64_t turns, const Ids& means,
                            const Ids& buffers = {}) {
    const Id turn = builder.input(trace.builder.type(trace.turn));
    bind_microbatch(turn);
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
    const ir::Graph body = builder.extract(joined(joined(body_inputs, inputs), stand_ins), next);
    const Ids last = builder.loop(turns, body, first, joined(inputs, means));
    for (size_t i = 0; i < buffers.size(); ++i) bound[buffers[i]] = last[i];
    return {last.begin() + std::ssize(buffers), last.end()};
  }

  // The last microbatch comes after the loop, so that each gradient's sum can start as soon as the
  // backward pass has completed it.
  Ids sum_over_ranks(const Ids& means) {
    const auto [terms, buffers] = share_training(traced_);
    const int64_t looped = overlap_ == Overlap::yes || turns_ == 1 ? turns_ - 1 : turns_;
    Ids sums(terms.graph->output_count);
    if (looped > 0) sums = sum_over_microbatches(terms, looped, means);
    for (size_t i = 0; i < means.size(); ++i) bound[traced_.step_means[i]] = means[i];

    const auto metric_count = std::ssize(traced_.training.metrics);
    ranks::Buckets buckets(builder);
    if (looped < turns_) {
      bind_microbatch(builder.integers(trace.builder.type(trace.turn), {looped}));
      call(terms, [&](size_t i, Id term) {
        const ir::OriginScope scope(builder, builder.node(term).origin);
        sums[i] = looped > 0 ? builder.pointwise(SX_ADD, {sums[i], term}) : term;
        if (int64_t(i) >= metric_count) buckets.add(sums[i]);
      });
    } else {
      for (const Id sum : std::span(sums).subspan(metric_count)) buckets.add(sum);
    }
    buckets.start();
    const Ids rest = ir::renumber(std::span(sums).subspan(metric_count), buckets.wait());
    Ids totals = ranks::sum(builder, {sums.begin(), sums.begin() + metric_count});
    const auto tables = rest.begin() + std::ssize(traced_.trained());
    totals.insert(totals.end(), rest.begin(), tables);
    if (buffers.graph) update_buffers(buffers, {tables, rest.end()});
    return totals;
  }

  void update_buffers(const Piece& updates, const Ids& tables) {
    const Ids last = builder.call(*updates.graph, joined(arguments_of(updates), tables));
    for (size_t i = 0; i < last.size(); ++i) bound[traced_.updated_buffers[i]] = last[i];
  }

  Ids mean_counts() {
    if (!traced_.counts) return {};
    Ids means = sum_over_microbatches(*traced_.counts, turns_, {});
    if (overlap_) means = ranks::sum(builder, means);
    for (Id& mean : means) mean = term(mean) / number(double(settings_.microbatches));
    return means;
  }

  Id check_finite(Id x, const std::string& message) {
    return builder.check(x, is_finite(term(x)), message);
  }

  Id check_rate(Id rate) {
    const Term is_finite = less(term(rate), number(INFINITY));
    const Term is_usable = apply(SX_AND, apply(SX_LESS_EQUAL, number(0), term(rate)), is_finite);
    return builder.check(rate, is_usable, "the learning rate is negative or not finite");
  }

  Id squared_norm(const Ids& tensors) {
    Id total = number(0);
    for (const Id x : tensors) {
      const Id sum = builder.reduce(SX_SUM, term(x) * term(x), Shape(builder.type(x).rank, 1));
      total = term(total) + term(builder.reshape(sum, {}));
    }
    return total;
  }

  void clip(Ids& gradients, Id norm) {
    const Term ratio = number(*settings_.clip_norm) / (term(norm) + 1e-6);
    const Term scale = apply(SX_MINIMUM, ratio, number(1));
    for (Id& gradient : gradients) {
      gradient = term(gradient) * term(builder.broadcast(scale, builder.type(gradient).shape()));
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
  std::optional<Overlap> overlap_;
  int64_t turns_;
  Ids stacked_fields_;
  std::optional<Id> first_turn_;
};

}  // namespace

ir::Graph link_initialization(const Traced& traced, bool with_parameters) {
  Linker linker(traced);
  linker.add_inputs({linker.trace.seed});
  std::unordered_map<Id, Id> first;
  for (const Parameter& parameter : traced.parameters) {
    const Id weight = parameter.states[0];
    if (!with_parameters) {
      linker.add_inputs({weight});
    } else if (std::ranges::count(parameter.initialize.inputs, weight) > 0) {
      // The weight's own first value does not read this input, and the states then read that value.
      linker.bound[weight] = linker.builder.input(linker.trace.builder.type(weight));
      linker.bound[weight] = linker.call(parameter.initialize)[0];
    }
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

Program link_step(const Traced& traced) { return StepLinker(traced, std::nullopt).link(); }

Program link_share(const Traced& traced, Overlap overlap) {
  return StepLinker(traced, overlap).link();
}

Program link_evaluation(const Traced& traced, const Pass& pass) {
  Linker linker(traced);
  for (const Parameter& parameter : traced.parameters) linker.add_inputs({parameter.states[0]});
  linker.add_inputs({linker.trace.seed, linker.trace.step});
  linker.add_inputs(pass.fields);
  linker.add_inputs({linker.trace.turn});
  Program program{linker.finish(linker.call(pass.piece))};
  for (const std::string& name : pass.metrics) program.metrics.push_back("eval/" + name);
  return program;
}

ir::Graph link_inference(const Traced& traced, Id input, Id output, int64_t step) {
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
  linker.bound[trace.step] = integer(step);
  linker.bound[trace.turn] = integer(0);
  const Ids needed = trace.builder.inputs_of({output});
  return linker.finish(linker.call({"inference", trace.builder.extract(needed, {output}), needed}));
}

}  // namespace sx::experiment
