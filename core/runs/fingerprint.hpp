// Tells whether a file still holds what it did, wherever it now lies. Taking a fingerprint reads
// nothing, so a file of any size takes no time to start on; its hash is added bit by bit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sx::runs {

struct Fingerprint {
  static Fingerprint of(const std::string& path);

  // Hashes a few more megabytes, and says how many bytes: 0 at the end, or if the file has changed.
  int64_t read_on();

  // Why the file may not hold what `earlier` did. If it does, this takes over the hash.
  std::optional<std::string> difference_from(const Fingerprint& earlier);

  std::string path;
  int64_t size = -1;     // unless it is a regular file
  int64_t modified = 0;  // in nanoseconds; a copy can keep this
  int64_t changed = 0;   // but not this
  int64_t hashed = 0;    // bytes, from the start
  uint64_t hash = 0;
};

}  // namespace sx::runs
