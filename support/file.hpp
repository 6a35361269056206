// Files by descriptor. Every failure is a std::system_error that names the file.
#pragma once

#include <fcntl.h>

#include <filesystem>
#include <span>
#include <string_view>

namespace sx::support {

class File {
 public:
  File(std::filesystem::path path, int open_flags, mode_t mode = 0666);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  size_t size() const;

  size_t read(std::span<char> to);  // how many bytes; 0 only at the end
  void write(std::string_view bytes);
  void truncate(size_t size);
  void sync();

  // Whether no other open File holds the lock. It lasts until this one closes.
  bool try_lock();

  // Throws errno as "cannot <action> <path>: <reason>".
  [[noreturn]] void fail(std::string_view action) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// A whole file, read-only. Pages become resident only when touched.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

  // Gives back the memory of the pages touched so far. They stay readable.
  void release_pages() const;

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

// A file that appears at its path whole, on `commit`, or not at all, even if the power fails.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_path_;
  File file_;
  size_t unsent_ = 0;  // bytes that the disk has not been told to take
};

// With those above it. One that exists, or "", is fine.
void create_folder(const std::filesystem::path& path);

}  // namespace sx::support
