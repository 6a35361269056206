// The records of a LoaderSpec, epoch after epoch.
#pragma once

#include "core/data/share.hpp"
#include "core/data/spec.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::data {

class Loader {
 public:
  // Reads the first record of each source, so that most mistakes show before any work is done.
  Loader(LoaderSpec spec, host::Plugins& plugins, int64_t seed);
  ~Loader();

  const LoaderSpec& spec() const;
  const std::vector<std::string>& files() const;  // of data and of vocabularies

  // The records in an epoch, where that is known without reading them.
  std::optional<int64_t> known_size() const;

  // The records in an epoch, even if a stream must be read to count them. A mixture has none.
  int64_t size();

  // The next `count` records, which last until the next call. A finite loader gives fewer at its
  // end; an infinite one goes on into the next epoch. Meanwhile, those after them are being read.
  const Batch& next(int64_t count);

  void rewind();

  // Rewinds, and from now on gives one rank's records. Positions still count those of all ranks.
  void take_share(const Deal& deal);

  // Where the loader stands, as one line of ASCII to keep in a checkpoint: the number of records
  // given so far, then the landmarks that lead back there quickly.
  // With `records`, where it stood when it had given only that many.
  std::string position(std::optional<int64_t> records = {});

  // Goes on from the `position` of a loader with the same spec, files and seed.
  void restore(const std::string& position);

  // Goes on after that many records, finding them anew.
  void skip_to(int64_t records);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sx::data
