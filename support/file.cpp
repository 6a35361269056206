#include "support/file.hpp"

#include <fmt/core.h>
#include <sanitizer/asan_interface.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sx::support {

namespace fs = std::filesystem;

namespace {

// A mapping has this many zeros after its file. ASan must be told that to read them is a fault.
size_t rest_of_page(size_t file_size) { return -file_size % size_t(::getpagesize()); }

}  // namespace

File::File(fs::path path, int open_flags, mode_t mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), open_flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail("open");
}

File::~File() { ::close(descriptor_); }

size_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("read");
  if (S_ISDIR(status.st_mode)) {
    errno = EISDIR;
    fail("read");
  }
  return size_t(status.st_size);
}

size_t File::read(std::span<char> to) {
  const ssize_t count = ::read(descriptor_, to.data(), to.size());
  if (count < 0) fail("read");
  return size_t(count);
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail("write");
    bytes.remove_prefix(size_t(count));
  }
}

void File::truncate(size_t size) {
  if (::ftruncate(descriptor_, off_t(size)) != 0) fail("write");
}

void File::sync() {
  if (::fsync(descriptor_) != 0) fail("write");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void File::fail(std::string_view action) const {
  const std::error_code reason(errno, std::generic_category());
  throw std::system_error(reason, fmt::format("cannot {} {}", action, path_.string()));
}

MappedFile::MappedFile(const fs::path& path) {
  const File file(path, O_RDONLY);
  size_ = file.size();
  if (size_ == 0) return;
  start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start_ == MAP_FAILED) file.fail("map");
  ASAN_POISON_MEMORY_REGION(bytes().end(), rest_of_page(size_));
}

MappedFile::~MappedFile() {
  if (start_ == nullptr) return;
  ASAN_UNPOISON_MEMORY_REGION(bytes().end(), rest_of_page(size_));
  ::munmap(start_, size_);
}

void MappedFile::release_pages() const { ::madvise(start_, size_, MADV_DONTNEED); }

AtomicFile::AtomicFile(const fs::path& path)
    : path_(path),
      partial_path_(path.string() + ".partial"),
      file_(partial_path_, O_WRONLY | O_CREAT | O_TRUNC) {}

AtomicFile::~AtomicFile() { ::unlink(partial_path_.c_str()); }

// The disk works on each piece while the next is copied, rather than on all of them in `commit`.
// Those that it has taken leave the page cache, which has better things to hold.
void AtomicFile::write(std::string_view bytes) {
  constexpr size_t piece = 8 << 20;
  for (size_t start = 0; start < bytes.size(); start += piece) {
    const std::string_view part = bytes.substr(start, piece);
    file_.write(part);
    unsent_ += part.size();
    if (unsent_ < piece) continue;
    ::posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
    unsent_ = 0;
  }
}

void AtomicFile::commit() {
  file_.sync();
  fs::rename(partial_path_, path_);
  // Some network file systems cannot sync a folder, and the file is in place either way.
  ::fsync(File(fs::absolute(path_).parent_path(), O_RDONLY | O_DIRECTORY).descriptor());
}

void create_folder(const fs::path& path) {
  std::error_code failure;
  if (!path.empty()) fs::create_directories(path, failure);
  if (failure) throw std::system_error(failure, "cannot create the folder " + path.string());
}

}  // namespace sx::support
