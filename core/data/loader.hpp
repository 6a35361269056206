// The records of a LoaderSpec, epoch after epoch.
#pragma once

#include <optional>

#include "core/data/source.hpp"
#include "core/data/spec.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::data {

class Loader {
 public:
  // Reads the first record of each source, so that most mistakes show before any work is done.
  Loader(LoaderSpec spec, host::Plugins& plugins, int64_t seed);

  const LoaderSpec& spec() const { return spec_; }
  const std::vector<std::string>& files() const { return files_; }

  // The records in an epoch, where that is known without reading them.
  std::optional<int64_t> known_size() const;

  // The next `count` records, which last until the next call. A finite loader gives fewer at its
  // end; an infinite one goes on into the next epoch.
  const Batch& next(int64_t count);

  void start_epoch(int64_t epoch);

  // Where the loader stands, as one line of ASCII to keep in a checkpoint.
  std::string position();

  // Goes on from the `position` of a loader with the same spec, files and seed.
  void restore(const std::string& position);

 private:
  LoaderSpec spec_;
  int64_t seed_;
  std::vector<std::string> files_;
  SourcePointer source_;
  Batch batch_;
  int64_t epoch_ = 0;
  int64_t position_ = 0;
};

}  // namespace sx::data
