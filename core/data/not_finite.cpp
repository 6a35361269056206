#include "core/data/not_finite.hpp"

#include <fmt/core.h>

#include <cmath>
#include <sexpgpu/element.hpp>

namespace sx::data {

std::string find_not_finite(Loader& loader, int64_t records) {
  const LoaderSpec& spec = loader.spec();
  for (; records > 0; records -= spec.batch_size) {
    const Batch& batch = loader.next(spec.batch_size);
    if (batch.size() == 0) break;
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      const Type& type = spec.fields[i].type;
      for (int64_t at = 0; is_float(type.dtype) && at < batch.size() * type.count(); ++at) {
        const double x = to_real(load_element(type.dtype, batch.columns[i].data(), size_t(at)));
        if (std::isfinite(x)) continue;
        return fmt::format("{}, field :{} holds {}", to_string(batch.places[at / type.count()]),
                           spec.fields[i].name, std::isnan(x) ? NAN : x);
      }
    }
  }
  return "";
}

}  // namespace sx::data
