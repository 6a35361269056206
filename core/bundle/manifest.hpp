// A bundle's record of its versions and files.
#pragma once

#include "core/bundle/contents.hpp"

namespace sx::bundle {

// Tells a file from a damaged or edited copy. It is no defence against a forger.
struct Seal {
  uintmax_t bytes = 0;
  std::string xxh128;
  bool operator==(const Seal&) const = default;
};
using Seals = std::map<fs::path, Seal>;

Seal seal_of(const fs::path& file);

// `version` is the packed executable's.
std::string manifest_text(const Contents& contents, const std::vector<std::string>& overrides,
                          const std::string& version, const Seals& seals);

// Those of the bundle in `folder`, or nothing if it has no sound manifest.
std::optional<Seals> read_seals(const fs::path& folder);

// An Error that lists what is missing or changed, or would join the data.
void verify(const fs::path& folder);

}  // namespace sx::bundle
