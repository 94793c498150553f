// The daemon's own messages. They go to standard error, where a service manager dates and keeps
// them.
#pragma once

#include <cstdio>
#include <string>

#include "io/system/printable.h"

namespace flowsieve {

// Never throws: a daemon outlives whoever reads it.
inline void log_notice(const std::string& message) {
  std::fprintf(stderr, "flowsieved: %s\n", printable(message).c_str());
}

inline void log_warning(const std::string& message) { log_notice("warning: " + message); }

// From now on, whatever is printed to `stderr`, by DPDK too, holds its thread up for a moment at
// most. Messages that a stalled reader leaves no room for are lost, and their number is logged
// later.
void detach_standard_error();

// Starts the thread that writes them. Until then a message is written if there is room, and
// otherwise waits for that thread.
void start_standard_error();

}  // namespace flowsieve
