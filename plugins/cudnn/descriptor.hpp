// cuDNN's descriptors, with ownership and exceptions.
#pragma once

#include <cudnn_graph.h>

#include <memory>
#include <vector>

#include "support/nvidia.hpp"

#define SX_CUDNN(function, ...) \
  ::sx::cudnn::check(#function, SX_NVIDIA(cudnn, function)(__VA_ARGS__))

namespace sx::cudnn {

// cuDNN would not do what it was asked.
struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};

void check(const char* function, cudnnStatus_t status);

// Copies are the same descriptor. It keeps alive those that it was given.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Kind = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t raw() const { return state_->raw; }

  template <class Value>
  Descriptor& set(Name name, Kind kind, const Value& value) {
    return set_array(name, kind, 1, static_cast<const void*>(&value));
  }
  template <class Value>
  Descriptor& set(Name name, Kind kind, const std::vector<Value>& values) {
    return set_array(name, kind, values.size(), static_cast<const void*>(values.data()));
  }
  Descriptor& set(Name name, const Descriptor& part) { return set(name, std::vector{part}); }
  Descriptor& set(Name name, const std::vector<Descriptor>& parts);
  Descriptor& finalize();

  template <class Value>
  std::vector<Value> get(Name name, Kind kind, int64_t most) const {
    std::vector<Value> values(most);
    values.resize(get_array(name, kind, most, values.data()));
    return values;
  }
  std::vector<Descriptor> get_parts(Name name, cudnnBackendDescriptorType_t type) const;

 private:
  struct State {
    ~State();
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<std::shared_ptr<State>> kept;
  };

  Descriptor& set_array(Name name, Kind kind, size_t count, const void* values);
  int64_t get_array(Name name, Kind kind, int64_t most, void* values) const;

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace sx::cudnn
