#include "core/runs/fingerprint.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "core/base/digest.hpp"
#include "support/file.hpp"

namespace sx::runs {
namespace {

constexpr size_t piece_bytes = 8 << 20;

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

Fingerprint Fingerprint::of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {path};
  return {path, status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

int64_t Fingerprint::read_on() {
  if (hashed >= size) return 0;
  if (const Fingerprint now = of(path); now.size != size || now.modified != modified) return 0;
  const support::MappedFile file(path);
  const std::string_view piece = file.bytes().substr(size_t(hashed), piece_bytes);
  hash = Digest(hash).add(piece).value();
  hashed += std::ssize(piece);
  return std::ssize(piece);
}

std::optional<std::string> Fingerprint::difference_from(const Fingerprint& earlier) {
  if (size < 0 || earlier.size < 0) return path + " is not a regular file, so cannot be compared";
  if (size != earlier.size) return fmt::format("{} has {} bytes, not {}", path, size, earlier.size);
  if (modified == earlier.modified && changed == earlier.changed) {
    hashed = earlier.hashed;
    hash = earlier.hash;
    return std::nullopt;
  }
  if (modified != earlier.modified && earlier.hashed < size) {
    return path + " has another modification time, and the run was too short to hash all of it";
  }
  while (hashed < earlier.hashed && read_on() > 0) continue;
  if (hashed != earlier.hashed || hash != earlier.hash) return path + " has other contents";
  return std::nullopt;
}

}  // namespace sx::runs
