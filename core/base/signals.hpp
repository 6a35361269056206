// Turns the signals that would end a run in the middle of a step into a request to stop.
#pragma once

namespace sx {

// The exit status after signal N is this plus N.
constexpr int signal_status_base = 128;

// From now on SIGINT, SIGTERM, SIGUSR1 and SIGHUP end the process at once, with that status.
void exit_on_signals();

// From now on they are only noted.
void defer_signals();

// The signal that asked to stop, or 0.
int stop_signal();

}  // namespace sx
