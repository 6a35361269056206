#include "backends/common/cache.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <fstream>
#include <random>
#include <sstream>

namespace sx::backend {

std::string digest(std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// An entry is a seal over its name and content, then the content.
std::string cached(const std::filesystem::path& folder, std::string_view key,
                   const std::function<std::string()>& compile) {
  if (folder.empty()) return compile();
  const std::string name = digest(key);
  std::ostringstream entry;
  entry << std::ifstream(folder / name, std::ios::binary).rdbuf();
  std::string content(entry.view().substr(std::min(name.size(), entry.view().size())));
  if (entry.view().starts_with(digest(name + content))) return content;

  content = compile();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const auto partial = folder / fmt::format("{}.{:x}", name, std::random_device{}());
  std::ofstream(partial, std::ios::binary) << digest(name + content) << content;
  std::filesystem::rename(partial, folder / name, ignored);
  std::filesystem::remove(partial, ignored);
  return content;
}

}  // namespace sx::backend
