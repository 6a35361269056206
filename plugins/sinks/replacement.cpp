#include "plugins/sinks/replacement.hpp"

#include <fmt/core.h>

#include <array>

namespace sx::sinks {

namespace fs = std::filesystem;

Replacement::Replacement(fs::path path, fs::path earlier, const std::string& key, IsOwn is_own)
    : path_(std::move(path)),
      earlier_(std::move(earlier)),
      is_new_and_empty_(!fs::exists(fs::symlink_status(path_))) {
  support::create_folder(path_.parent_path());
  // A pipe, a terminal or an empty file has nothing to lose.
  const bool has_earlier = fs::is_regular_file(earlier_) && !fs::is_empty(earlier_);
  if (has_earlier) {
    std::array<char, 4096> start{};
    const size_t length = support::File(earlier_, O_RDWR).read(start);
    if (!is_own({start.data(), length})) {
      throw std::runtime_error(earlier_.string() +
                               " exists and is not a metrics file; name another");
    }
    if (path_ == earlier_) path_ = earlier_ = fs::canonical(path_);
  }
  // The name is the same each time, so that a killed run's is found, and is one that no reader of
  // metrics looks for.
  const fs::path waiting =
      earlier_.parent_path() / fmt::format(".replaced-{:x}", std::hash<std::string>()(key));
  if (has_earlier) fs::rename(earlier_, waiting);
  if (std::error_code absent; fs::exists(waiting, absent)) waiting_ = waiting;
  try {
    file_.emplace(path_, O_WRONLY | O_CREAT | O_APPEND);
  } catch (...) {
    restore();
    throw;
  }
}

Replacement::~Replacement() { restore(); }

void Replacement::write(std::string_view bytes) {
  file_->write(bytes);
  if (!bytes.empty()) is_new_and_empty_ = false;
}

bool Replacement::rewrite(const std::function<std::string(std::string_view)>& change) {
  if (!fs::is_regular_file(path_)) return false;
  const std::string changed = change(support::MappedFile(path_).bytes());
  file_->truncate(0);
  write(changed);
  return true;
}

void Replacement::commit() {
  if (waiting_) fs::remove(*waiting_);
  waiting_.reset();
}

void Replacement::restore() noexcept {
  std::error_code ignored;
  if (is_new_and_empty_ || (waiting_ && path_ != earlier_)) fs::remove(path_, ignored);
  if (waiting_) fs::rename(*waiting_, earlier_, ignored);
}

}  // namespace sx::sinks
