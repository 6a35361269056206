// A file that takes the place of an earlier one at once, but for good only when told to.
#pragma once

#include <functional>
#include <optional>

#include "support/file.hpp"

namespace sx::sinks {

class Replacement {
 public:
  // Whether a file that starts with these bytes is the sink's own output.
  using IsOwn = bool (*)(std::string_view start);

  // Throws rather than replace a file that is not the sink's own.
  Replacement(const std::filesystem::path& path, IsOwn is_own)
      : Replacement(path, path, path.filename(), is_own) {}

  // For an earlier file with another name. `key` is the same for both, and for no other file there.
  Replacement(std::filesystem::path path, std::filesystem::path earlier, const std::string& key,
              IsOwn is_own);
  ~Replacement();

  void write(std::string_view bytes);

  // Changes all that has been written. False for a pipe or a terminal.
  bool rewrite(const std::function<std::string(std::string_view)>& change);

  void commit();

 private:
  void restore() noexcept;

  std::filesystem::path path_;
  std::filesystem::path earlier_;
  std::optional<std::filesystem::path> waiting_;  // where the earlier file is meanwhile
  std::optional<support::File> file_;
  bool is_new_and_empty_ = false;
};

}  // namespace sx::sinks
