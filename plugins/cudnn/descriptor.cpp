#include "plugins/cudnn/descriptor.hpp"

#include <fmt/core.h>

#include <array>

namespace sx::cudnn {

void check(const char* function, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 1024> reason{};
  SX_NVIDIA(cudnn, cudnnGetLastErrorString)(reason.data(), reason.size());
  throw Refusal(fmt::format("{} gave {}{}{}", function,
                            SX_NVIDIA(cudnn, cudnnGetErrorString)(status),
                            reason[0] != '\0' ? ": " : "", reason.data()));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  SX_CUDNN(cudnnBackendCreateDescriptor, type, &state_->raw);
}

Descriptor::State::~State() {
  if (raw != nullptr) SX_NVIDIA(cudnn, cudnnBackendDestroyDescriptor)(raw);
}

Descriptor& Descriptor::set(Name name, const std::vector<Descriptor>& parts) {
  std::vector<cudnnBackendDescriptor_t> raws;
  for (const Descriptor& part : parts) raws.push_back(state_->kept.emplace_back(part.state_)->raw);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raws);
}

Descriptor& Descriptor::finalize() {
  SX_CUDNN(cudnnBackendFinalize, raw());
  return *this;
}

std::vector<Descriptor> Descriptor::get_parts(Name name, cudnnBackendDescriptorType_t type) const {
  std::vector<Descriptor> parts;
  std::vector<cudnnBackendDescriptor_t> raws(
      get_array(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr));
  if (raws.empty()) return parts;
  for (cudnnBackendDescriptor_t& part : raws) {
    part = parts.emplace_back(type).raw();
    parts.back().state_->kept.push_back(state_);
  }
  const int64_t filled = get_array(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(raws),
                                   static_cast<void*>(raws.data()));
  parts.erase(parts.begin() + filled, parts.end());
  return parts;
}

Descriptor& Descriptor::set_array(Name name, Kind kind, size_t count, const void* values) {
  SX_CUDNN(cudnnBackendSetAttribute, raw(), name, kind, int64_t(count), values);
  return *this;
}

int64_t Descriptor::get_array(Name name, Kind kind, int64_t most, void* values) const {
  int64_t count = 0;
  SX_CUDNN(cudnnBackendGetAttribute, raw(), name, kind, most, &count, values);
  return count;
}

}  // namespace sx::cudnn
