#pragma once

namespace flowsieve {

// From now on, whatever is printed to `stderr`, by DPDK too, holds its thread up for a moment at
// most. Messages that a stalled reader leaves no room for are lost, and their number is told later.
void detach_standard_error();

// Starts the thread that writes them. Until then a message is written if there is room, and
// otherwise waits for that thread.
void start_standard_error();

}  // namespace flowsieve
