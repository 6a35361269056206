#include "core/base/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <initializer_list>

namespace sx {
namespace {

std::atomic<int> received = 0;

void on_stop_signals(void (*handler)(int)) {
  for (const int stop : {SIGINT, SIGTERM, SIGUSR1}) std::signal(stop, handler);
  // Under nohup, a run outlives its terminal.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) std::signal(SIGHUP, handler);
}

}  // namespace

void exit_on_signals() {
  on_stop_signals([](int number) { std::_Exit(signal_status_base + number); });
}

void defer_signals() {
  on_stop_signals([](int number) { received = number; });
}

int stop_signal() { return received; }

}  // namespace sx
