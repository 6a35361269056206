// Computes traced tensors outside a run. Without a Model, that is at step 1 of seed 0, with
// parameters at their first values.
#pragma once

#include "core/host/device.hpp"
#include "core/host/plugins.hpp"
#include "core/lang/trace.hpp"
#include "core/repl/model.hpp"
#include "core/repl/tensor_text.hpp"

namespace sx::repl {

class Calculator {
 public:
  Calculator(host::Plugins& plugins, std::string backend, host::DeviceOptions options)
      : plugins_(plugins), backend_(std::move(backend)), options_(std::move(options)) {}

  void use(Model& model) { model_ = &model; }

  // Opened when it is first needed.
  host::Device& device();

  // Of a tensor with over `most_elements`, only the ends of its long axes are computed. There is
  // nothing for one that has no single value, such as the index of a `tabulate`.
  std::optional<Excerpt> compute(const lang::Trace& trace, Id tensor, int64_t most_elements);

 private:
  struct Closure;

  std::optional<Id> closed(const lang::Trace& trace, Id id, Closure& closure);
  std::vector<Element> run(const ir::Graph& graph, const ir::Ids& stored);
  void* buffer_of(Id stored);
  void close_device();

  host::Plugins& plugins_;
  std::string backend_;
  host::DeviceOptions options_;
  std::optional<host::Device> device_;
  Model* model_ = nullptr;
  std::map<Id, host::Buffer> weights_;  // on the device, by the trace's input
  size_t known_files_ = 0;              // of plugins, when it was opened
};

}  // namespace sx::repl
