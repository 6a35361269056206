// An experiment's sizes and costs.
#pragma once

#include "core/experiment/traced.hpp"

namespace sx::experiment {

struct Memory {
  int64_t parameters = 0, optimizer = 0, data = 0;
  int64_t activations = 0;  // gradients included

  int64_t total() const { return parameters + optimizer + data + activations; }
};

int64_t batch_bytes(const data::LoaderSpec& loader);

Memory memory_of(const Traced& traced, int64_t working_bytes);

// Of its matrix products, with a multiply-add as two. Composites count as they are defined.
double flops_of(const sx_graph& graph);

int64_t parameter_elements(const Traced& traced);

int64_t elements_of(const Traced& traced, const Group& group);

// Names the parameters that are skipped for want of a gradient, if there are any.
std::optional<std::string> warning_on_unreached(const Traced& traced);

// "(sgd :lr 0.5 :momentum 0)", or "frozen".
std::string describe(const Group& group);

}  // namespace sx::experiment
