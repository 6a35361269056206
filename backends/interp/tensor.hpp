// The interpreter's values: eight bytes an element, whatever the dtype.
#pragma once

#include <memory>
#include <sexpgpu/element.hpp>

namespace sx::interp {

using Elements = std::vector<Element>;  // row-major
using Tensor = std::shared_ptr<const Elements>;
using Tensors = std::vector<Tensor>;

inline Tensor make_tensor(Elements elements) {
  return std::make_shared<const Elements>(std::move(elements));
}

}  // namespace sx::interp
