#include "backends/common/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "support/file.hpp"

namespace sx::backend {
namespace {

namespace fs = std::filesystem;

// Entries are spread over 256 shards, each with its own bound, so a store lists only a few of them.
constexpr size_t shard_bytes = 4 << 20;
constexpr size_t least_entry_bytes = 64 << 10;  // as counted, which bounds the number of files too
constexpr size_t digest_digits = 32;
constexpr time_t seconds_between_touches = 3600;

// An entry is a seal over its name and content, then the content.
std::string seal(const fs::path& entry, std::string_view content) {
  return digest(entry.filename().string().append(content));
}

// An entry is code that will run, so one that another user could have written does not count.
std::optional<std::string> load_entry(const fs::path& entry) try {
  support::File file(entry, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0 || status.st_uid != ::geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  std::string bytes(std::clamp(size_t(status.st_size), digest_digits, shard_bytes), '\0');
  file.read(bytes);
  std::string content = bytes.substr(digest_digits);
  if (!bytes.starts_with(seal(entry, content))) return std::nullopt;
  if (std::time(nullptr) - status.st_mtime > seconds_between_touches) {
    ::futimens(file.descriptor(), nullptr);
  }
  return content;
} catch (const std::system_error&) {
  return std::nullopt;
}

// Keeps the entries last used that fit in `room`. What a killed process left half written ages too.
void trim_shard(const fs::path& shard, size_t room) {
  struct Held {
    fs::path path;
    fs::file_time_type used;
    size_t bytes;
  };
  std::vector<Held> held;
  std::error_code gone;
  for (const fs::path& path : fs::directory_iterator(shard)) {
    const std::string name = path.stem();
    if (name.size() != digest_digits || !name.starts_with(shard.filename().native())) continue;
    const size_t bytes = fs::file_size(path, gone);
    if (!gone)
      held.push_back({path, fs::last_write_time(path, gone), std::max(bytes, least_entry_bytes)});
  }
  std::ranges::sort(held, std::greater(), &Held::used);
  size_t total = 0;
  for (const Held& entry : held) {
    total += entry.bytes;
    if (total > room) fs::remove(entry.path, gone);
  }
}

void store_entry(const fs::path& entry, const std::string& content) {
  const std::string bytes = seal(entry, content) + content;
  if (bytes.size() > shard_bytes) return;
  const fs::path partial = fmt::format("{}.{:x}", entry.native(), std::random_device{}());
  try {
    fs::create_directories(entry.parent_path());
    trim_shard(entry.parent_path(), shard_bytes - std::max(bytes.size(), least_entry_bytes));
    support::File(partial, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR).write(bytes);
    fs::rename(partial, entry);
  } catch (const std::system_error&) {
    ::unlink(partial.c_str());
  }
}

}  // namespace

std::string digest(std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string cached(const fs::path& folder, std::string_view key,
                   const std::function<std::string()>& compile) {
  if (folder.empty()) return compile();
  const std::string name = digest(key);
  const fs::path entry = folder / fmt::format("kernels-{}", ::geteuid()) / name.substr(0, 2) / name;
  if (std::optional<std::string> content = load_entry(entry)) return std::move(*content);
  std::string content = compile();
  store_entry(entry, content);
  return content;
}

}  // namespace sx::backend
