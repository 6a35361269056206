#include "core/train/runner.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace sx::train {
namespace {

enum Argument { seed_argument, step_argument, first_field };

}  // namespace

Runner::Runner(const experiment::Program& program, Kind kind, const States& states, int64_t seed,
               int64_t turns)
    : device_(states.device), kind_(kind), turns_(turns), metric_names_(program.metrics) {
  const sx_graph& graph = *program.graph;
  const auto allocate = [&](Id id) { return device_.allocate(size_t(type_at(graph, id).bytes())); };

  for (const host::Buffer& state : states.buffers) inputs_.push_back(state.get());
  if (kind == Kind::training) outputs_ = inputs_;
  executable_ = device_.compile(program.graph, outputs_.size());

  for (Id input = Id(inputs_.size()); input < graph.input_count; ++input) {
    inputs_.push_back(arguments_.emplace_back(allocate(input)).get());
  }
  for (const Id output : outputs(graph).subspan(outputs_.size())) {
    outputs_.push_back(results_.emplace_back(allocate(output)).get());
  }
  values_.resize(metric_names_.size() * (kind == Kind::training ? 1 : 2));
  device_.upload(arguments_[seed_argument], &seed, sizeof seed);
}

const std::vector<float>& Runner::run(int64_t step, const data::Batch& batch) {
  device_.upload(arguments_[step_argument], &step, sizeof step);
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    device_.upload(arguments_[first_field + i], batch.columns[i].data(), batch.columns[i].size());
  }
  device_.execute(executable_, inputs_, outputs_);
  if (const auto fault = device_.synchronize()) {
    throw Error(explain(*fault, step, batch), fault->origin);
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    device_.download(&values_[i], results_[i], sizeof(float));
  }
  return values_;
}

std::string Runner::explain(const host::Fault& fault, int64_t step,
                            const data::Batch& batch) const {
  const std::string when =
      fmt::format("{} {}", kind_ == Kind::training ? "step" : "evaluation after step", step);
  const std::string what = is_float(fault.type.dtype)
                               ? fmt::format("{}: {}", fault.message, float(fault.value))
                               : fmt::format("{}: {:.0f}", fault.message, fault.value);
  // Ids and labels keep the records along their first axis, even when flattened.
  const int64_t rows = batch.size() / turns_;
  if (!is_integer(fault.type.dtype) || fault.type.rank == 0 || fault.type.dims[0] % rows != 0) {
    return fmt::format("{}: {}", when, what);
  }
  const int64_t row = fault.position / (fault.type.count() / rows);
  const data::Place& place = batch.places.at(size_t(fault.turn % turns_ * rows + row));
  return fmt::format("{}: {}: {}", when, to_string(place), what);
}

}  // namespace sx::train
