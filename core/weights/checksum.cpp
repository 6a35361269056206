#include "core/weights/checksum.hpp"

#include <cstring>

#include "core/base/digest.hpp"

namespace sx::weights {

void verify_checksum(const support::MappedFile& file, std::vector<support::StoredTensor> tensors) {
  const std::string_view bytes = file.bytes();
  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  Digest digest;
  digest.add(bytes.substr(0, sizeof header_bytes + header_bytes));
  std::ranges::sort(tensors, {}, [](const auto& tensor) { return tensor.array.elements; });
  for (const auto& [name, array] : tensors) {
    if (name != checksum_name) digest.add(bytes_of(array));
    file.release_pages();
  }
  uint64_t checksum = 0;
  std::memcpy(&checksum, &bytes[bytes.size() - checksum_bytes], checksum_bytes);
  if (checksum != digest.value()) throw std::runtime_error("its checksum does not match");
}

std::string_view bytes_of(const sx_array& array) {
  return {static_cast<const char*>(array.elements),
          size_t(product(shape_of(array)) * size_of(array.storage))};
}

}  // namespace sx::weights
