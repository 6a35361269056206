// Big-endian numbers become little-endian ones.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace sx::encodings {

inline void swap_bytes(std::string& elements, int64_t element_size) {
  if (element_size == 1) return;
  for (auto element = elements.begin(); element != elements.end(); element += element_size) {
    std::reverse(element, element + element_size);
  }
}

}  // namespace sx::encodings
