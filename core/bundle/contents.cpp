#include "core/bundle/contents.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/bundle/manifest.hpp"

namespace sx::bundle {

void Contents::add(const fs::path& place, const fs::path& source) {
  std::error_code error;
  if (!fs::is_regular_file(source, error)) {
    throw Error(fmt::format("cannot bundle {}: {}", source.string(),
                            error ? error.message() : "it is not a file"));
  }
  const fs::path& first = files.try_emplace(place, source).first->second;
  if (fs::equivalent(first, source) || seal_of(first) == seal_of(source)) return;
  throw Error(fmt::format("cannot bundle both {} and {}: each would be {}", first.string(),
                          source.string(), place.string()));
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(folder);
  return !way.empty() && *way.begin() != "..";
}

}  // namespace sx::bundle
