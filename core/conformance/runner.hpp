// Runs a graph on a device, from and to arrays on the host.
#pragma once

#include <sexpgpu/element.hpp>

#include "core/host/device.hpp"
#include "core/ir/graph.hpp"

namespace sx::conformance {

struct Array {
  Type type;
  std::vector<Element> elements;

  std::vector<double> values() const;
  bool operator==(const Array&) const = default;  // bit for bit
};
using Arrays = std::vector<Array>;

Array make_array(const Type& type, const std::vector<double>& values);

// Among the plugins that are found without flags.
host::Backend find_backend(const std::string& device);

// What a graph runs on.
struct Target {
  Target(host::Backend on, host::DeviceOptions with)
      : backend(std::move(on)), options(std::move(with)) {}
  Target(const std::string& device);  // as `find_backend` finds it
  Target(const char* device) : Target(std::string(device)) {}

  host::Backend backend;
  host::DeviceOptions options;
};

class Runner {
 public:
  Runner(const Target& device, const ir::Graph& graph, size_t state_count = 0,
         uint32_t threads = 2);

  // Throws if the device writes past the end of a buffer, or to an input that is not state.
  Arrays run(const Arrays& inputs);

  const std::optional<host::Fault>& fault() const { return fault_; }

 private:
  ir::Graph graph_;
  size_t state_count_;
  host::Device device_;
  host::Executable executable_;
  std::optional<host::Fault> fault_;
};

}  // namespace sx::conformance
