#include "core/train/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace sx::train {
namespace {

std::atomic<int> received = 0;

}  // namespace

void defer_signals() {
  for (const int stop : {SIGINT, SIGTERM, SIGUSR1}) {
    std::signal(stop, [](int number) { received = number; });
  }
  for (const int failed_write : {SIGPIPE, SIGXFSZ}) std::signal(failed_write, SIG_IGN);
}

int stop_signal() { return received; }

}  // namespace sx::train
