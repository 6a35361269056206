// Turns the signals that would end a run in the middle of a step into a request to stop.
#pragma once

namespace sx::train {

// From now on SIGINT, SIGTERM and SIGUSR1 are only noted, and a closed pipe or a file that grows
// past its limit is an error from the write.
void defer_signals();

// The signal that asked to stop, or 0.
int stop_signal();

}  // namespace sx::train
