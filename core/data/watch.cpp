#include "core/data/watch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "core/base/error.hpp"

namespace sx::data {
namespace {

constexpr std::chrono::milliseconds between_looks{100};

thread_local volatile std::sig_atomic_t is_guarded = 0;
thread_local volatile std::sig_atomic_t has_lost_pages = 0;
struct sigaction earlier_action;

// The read is tried again when this returns.
void on_lost_page(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const auto page_bytes = size_t(::getpagesize());
  char* page = static_cast<char*>(fault->si_addr) - uintptr_t(fault->si_addr) % page_bytes;
  constexpr int zeros = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (is_guarded != 0 && ::mmap(page, page_bytes, PROT_READ, zeros, -1, 0) != MAP_FAILED) {
    has_lost_pages = 1;
  } else {
    sigaction(SIGBUS, &earlier_action, nullptr);
  }
}

int catch_lost_pages() {
  struct sigaction action{};
  action.sa_sigaction = on_lost_page;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGBUS, &action, &earlier_action);
}

}  // namespace

Watch::Guard::Guard() {
  has_lost_pages = 0;
  is_guarded = 1;
}

Watch::Guard::~Guard() { is_guarded = 0; }

Watch::Watch(const DataFile& file) : file_(file) {
  [[maybe_unused]] static const int once = catch_lost_pages();
  ::stat(file.path->c_str(), &opened_);
}

// A file that was only touched is the same, and one that was deleted or replaced stays mapped.
void Watch::check() {
  bool has_changed = has_lost_pages != 0;
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    next_look_ = now + between_looks;
    struct stat status{};
    has_changed |= ::stat(file_.path->c_str(), &status) == 0 && status.st_ino == opened_.st_ino &&
                   status.st_size != opened_.st_size;
  }
  if (has_changed) throw Error(*file_.path + ": the file changed while it was read", file_.origin);
}

}  // namespace sx::data
