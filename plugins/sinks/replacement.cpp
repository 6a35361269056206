#include "plugins/sinks/replacement.hpp"

#include <unistd.h>

#include <array>

namespace sx::sinks {

namespace fs = std::filesystem;

Replacement::Replacement(const fs::path& path, IsOwn is_own)
    : path_(path), is_new_and_empty_(!fs::exists(fs::symlink_status(path))) {
  // A pipe, a terminal or an empty file has nothing to lose.
  if (fs::is_regular_file(path) && !fs::is_empty(path)) {
    std::array<char, 4096> start{};
    const size_t length = support::File(path, O_RDWR).read(start);
    if (!is_own({start.data(), length})) {
      throw std::runtime_error(path.string() + " exists and is not a metrics file; name another");
    }
    path_ = fs::canonical(path);
    earlier_ = path_.string() + ".before-" + std::to_string(::getpid());
    fs::rename(path_, *earlier_);
  }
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

void Replacement::commit() {
  if (earlier_) fs::remove(*earlier_);
  earlier_.reset();
}

void Replacement::restore() noexcept {
  std::error_code ignored;
  if (earlier_) fs::rename(*earlier_, path_, ignored);
  if (is_new_and_empty_) fs::remove(path_, ignored);
}

}  // namespace sx::sinks
