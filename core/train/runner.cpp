#include "core/train/runner.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace sx::train {
namespace {

enum Argument { seed_argument, step_argument, first_field };

}  // namespace

Runner::Runner(const experiment::Program& program, Kind kind, const weights::States& states,
               int64_t seed, int64_t turns, int64_t working_limit)
    : device_(states.device), kind_(kind), turns_(turns) {
  const sx_graph& graph = *program.graph;
  const auto allocate = [&](Id id) { return device_.allocate(size_t(type_at(graph, id).bytes())); };

  for (size_t i = 0; i < states.list.size(); ++i) {
    if (kind == Kind::training || states.list[i].is_parameter)
      inputs_.push_back(states.buffers[i].get());
  }
  if (kind == Kind::training) outputs_ = inputs_;
  executable_ = device_.compile(program.graph, outputs_.size(), working_limit);

  for (Id input = Id(inputs_.size()); input < graph.input_count; ++input) {
    inputs_.push_back(arguments_.emplace_back(allocate(input)).get());
  }
  for (const Id output : outputs(graph).subspan(outputs_.size())) {
    outputs_.push_back(results_.emplace_back(allocate(output)).get());
  }
  values_.resize(program.metrics.size() * (kind == Kind::training ? 1 : 2));
  for (size_t i = 0; i < values_.size(); ++i) metric_outputs_.push_back(results_[i].get());
  device_.upload(arguments_[seed_argument], &seed, sizeof seed);
}

void Runner::set_first_turn(int64_t turn) {
  device_.upload(arguments_.back(), &turn, sizeof turn);
  knows_turns_ = turns_ == 1;
}

void Runner::start(int64_t step, const data::Batch& batch) {
  is_broken_ = true;  // unless the device's calls return
  device_.upload(arguments_[step_argument], &step, sizeof step);
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    device_.upload(arguments_[first_field + i], batch.columns[i].data(), batch.columns[i].size());
  }
  device_.execute(executable_, inputs_, outputs_);
  device_.post(metric_outputs_);
  started_.push_back({step, batch.places});
  is_broken_ = false;
}

const std::vector<float>& Runner::finish() {
  const Started batch = std::move(started_.front());
  started_.pop_front();
  const bool was_broken = std::exchange(is_broken_, true);
  const std::optional<host::Fault> fault = device_.collect(metric_outputs_, values_.data());
  is_broken_ = was_broken;
  if (!fault) return values_;
  started_.clear();
  if (kind_ == Kind::evaluation) throw Error(explain(*fault, batch), fault->origin);
  if (!std::isfinite(fault->value)) throw NotFinite(explain(*fault, batch), *fault);
  throw FailedCheck(explain(*fault, batch), *fault);
}

std::string Runner::explain(const host::Fault& fault, const Started& batch) const {
  const std::string when =
      fmt::format("{} {}", kind_ == Kind::training ? "step" : "evaluation after step", batch.step);
  const std::string what =
      is_float(fault.type.dtype)
          ? fmt::format("{}: {}", fault.message, std::isnan(fault.value) ? NAN : float(fault.value))
          : fmt::format("{}: {:.0f}", fault.message, fault.value);
  // Ids and labels keep the records along their first axis, even when flattened.
  const int64_t rows = std::ssize(batch.places) / turns_;
  if (!knows_turns_ || !is_integer(fault.type.dtype) || fault.type.rank == 0 ||
      fault.type.dims[0] % rows != 0) {
    return fmt::format("{}: {}", when, what);
  }
  const int64_t row = fault.position / (fault.type.count() / rows);
  const data::Place& place = batch.places.at(size_t(fault.turn % turns_ * rows + row));
  return fmt::format("{}: {}: {}", when, to_string(place), what);
}

}  // namespace sx::train
