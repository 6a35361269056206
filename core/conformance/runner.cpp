#include "core/conformance/runner.hpp"

#include <cstdlib>

#include "core/base/text.hpp"
#include "core/host/plugins.hpp"

namespace sx::conformance {
namespace {

using Bytes = std::vector<uint8_t>;

// Fills what follows each buffer, and each output before it is written.
constexpr uint8_t poison = 0xdd;
constexpr int64_t guard_bytes = 256;

Bytes blank(const Type& type) { return Bytes(type.bytes() + guard_bytes, poison); }

Bytes encode(const Array& array) {
  Bytes bytes = blank(array.type);
  store_elements(array.type.dtype, array.elements, bytes.data());
  return bytes;
}

Array decode(const Type& type, const Bytes& bytes) {
  if (std::count(bytes.end() - guard_bytes, bytes.end(), poison) != guard_bytes) {
    throw std::runtime_error("the device wrote past the end of " + to_string(type));
  }
  return {type, load_elements(type, bytes.data())};
}

host::DeviceOptions with_threads(host::DeviceOptions options, uint32_t threads) {
  options.threads = threads;
  return options;
}

}  // namespace

std::vector<double> Array::values() const {
  std::vector<double> numbers;
  numbers.reserve(elements.size());
  for (const Element element : elements) numbers.push_back(to_number(element, type.dtype));
  return numbers;
}

Array make_array(const Type& type, const std::vector<double>& values) {
  if (std::ssize(values) != type.count()) throw std::logic_error("the values do not fill the type");
  Array array{type};
  for (const double value : values) {
    array.elements.push_back(cast_element(from_real(value), SX_F32, type.dtype));
  }
  return decode(type, encode(array));
}

host::Backend find_backend(const std::string& device) {
  static host::Plugins plugins({});
  return plugins.backend(split_at_colon(device).first);
}

Target::Target(const std::string& device) : backend(find_backend(device)) {
  options.target = split_at_colon(device).second;
  if (const char* cache = std::getenv("SEXPGPU_CACHE")) options.cache_folder = cache;
}

Runner::Runner(const Target& device, const ir::Graph& graph, size_t state_count, uint32_t threads)
    : graph_(graph),
      state_count_(state_count),
      device_(device.backend, with_threads(device.options, threads)),
      executable_(device_.compile(graph, state_count)) {}

Arrays Runner::run(const Arrays& inputs) {
  std::vector<host::Buffer> buffers;  // the inputs', then those of the outputs that are not state
  const auto send = [&](const Bytes& bytes) {
    buffers.push_back(device_.allocate(bytes.size()));
    device_.upload(buffers.back(), bytes.data(), bytes.size());
    return buffers.back().get();
  };
  const auto fetch = [&](size_t buffer, const Type& type) {
    Bytes bytes = blank(type);
    device_.download(bytes.data(), buffers[buffer], bytes.size());
    return bytes;
  };
  const auto output_type = [&](size_t i) { return type_at(*graph_, graph_->outputs[i]); };

  std::vector<void*> in, out;
  for (const Array& input : inputs) in.push_back(send(encode(input)));
  for (size_t i = 0; i < graph_->output_count; ++i) {
    out.push_back(i < state_count_ ? in[i] : send(blank(output_type(i))));
  }
  device_.execute(executable_, in, out);
  fault_ = device_.synchronize();

  for (size_t i = state_count_; i < inputs.size(); ++i) {
    if (fetch(i, inputs[i].type) != encode(inputs[i])) {
      throw std::runtime_error("the device changed input " + std::to_string(i));
    }
  }
  Arrays results;
  for (size_t i = 0; i < out.size(); ++i) {
    const size_t buffer = i < state_count_ ? i : inputs.size() + i - state_count_;
    results.push_back(decode(output_type(i), fetch(buffer, output_type(i))));
  }
  return results;
}

}  // namespace sx::conformance
