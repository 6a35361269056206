// A file that takes the place of an earlier one at once, but for good only when told to.
#pragma once

#include <optional>

#include "support/file.hpp"

namespace sx::sinks {

class Replacement {
 public:
  // Whether a file that starts with these bytes is the sink's own output.
  using IsOwn = bool (*)(std::string_view start);

  // Throws rather than replace a file that is not the sink's own.
  Replacement(const std::filesystem::path& path, IsOwn is_own);
  ~Replacement();

  void write(std::string_view bytes);
  void commit();

 private:
  void restore() noexcept;

  std::filesystem::path path_;
  std::optional<std::filesystem::path> earlier_;  // where the earlier file waits
  std::optional<support::File> file_;
  bool is_new_and_empty_ = false;
};

}  // namespace sx::sinks
