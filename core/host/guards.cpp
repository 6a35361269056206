#include "core/host/guards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <cstring>
#include <vector>

#include "core/base/error.hpp"

namespace sx::host {
namespace {

constexpr int64_t guard_bytes = 4096;
constexpr unsigned char poison = 0xA5;  // no NaN, which adding to would leave as it is

class Guarded {
 public:
  explicit Guarded(int64_t bytes) : all_(bytes + 2 * guard_bytes, poison) {}

  void* inside() { return &all_[guard_bytes]; }

  void expect_intact(const std::string& title, const std::string& what) const {
    for (const auto& [side, guard] : {std::pair("before the start", all_.begin()),
                                      std::pair("past the end", all_.end() - guard_bytes)}) {
      if (std::count(guard, guard + guard_bytes, poison) != guard_bytes)
        throw Error(fmt::format("{} wrote {} of {}", title, side, what));
    }
  }

 private:
  std::vector<unsigned char, boost::alignment::aligned_allocator<unsigned char, guard_bytes>> all_;
};

}  // namespace

void run_between_guards(const std::string& title, const sx_call& call,
                        std::span<const int64_t> result_bytes, int64_t workspace_bytes,
                        const std::function<void(const sx_call&)>& run) {
  std::vector<Guarded> results(result_bytes.begin(), result_bytes.end());
  std::vector<void*> addresses(results.size());
  std::ranges::transform(results, addresses.begin(), &Guarded::inside);
  Guarded workspace(workspace_bytes);
  sx_call moved = call;
  moved.results = addresses.data();
  moved.workspace = workspace.inside();
  run(moved);

  workspace.expect_intact(title, "its workspace");
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].expect_intact(title, fmt::format("result {}", i + 1));
    std::memcpy(call.results[i], addresses[i], result_bytes[i]);
  }
}

}  // namespace sx::host
