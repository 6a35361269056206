// Makes reading a mapped file safe from those who rewrite it, which would otherwise kill the
// process with SIGBUS or give it other data than it opened.
#pragma once

#include <sys/stat.h>

#include <chrono>

#include "core/data/reader.hpp"

namespace sx::data {

class Watch {
 public:
  explicit Watch(const DataFile& file);

  // What `read` gives, or an Error if the file has lost pages meanwhile or has another size.
  template <class Read>
  auto during(const Read& read) {
    const Guard guard;
    auto result = read();
    check();
    return result;
  }

 private:
  // While one lasts, a page that this thread cannot read holds zeros.
  struct Guard {
    Guard();
    ~Guard();
  };

  void check();

  DataFile file_;
  struct stat opened_{};
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sx::data
