// The shared libraries that a bundle's executable and plugins need.
#pragma once

#include "core/bundle/contents.hpp"

namespace sx::bundle {

// Adds all that `code` links but glibc's libraries and NVIDIA's driver, and NVIDIA's others only
// `with_nvidia`. Raises the contents' glibc to what they all need.
void add_libraries(Contents& contents, const fs::path& code, bool with_nvidia);

// Adds those that the CUDA plugins open by name: NVRTC, cuBLASLt and, if it is here, cuDNN.
void add_nvidia_libraries(Contents& contents);

}  // namespace sx::bundle
