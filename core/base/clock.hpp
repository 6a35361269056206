// Time since the process started, and where it went.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sx {

// In seconds, to the microsecond.
double elapsed_seconds();

class Phases {
 public:
  // Charges the time since the last call, or since the process started, to `name`.
  void finish(const std::string& name);

  std::string table() const;

 private:
  std::vector<std::pair<std::string, double>> seconds_;
  double last_end_ = 0;
};

}  // namespace sx
