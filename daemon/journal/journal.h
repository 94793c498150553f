// The daemon's own messages. They go to standard error, where a service manager dates and keeps
// them. In a running daemon they do not wait for it: see standard_error.h.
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

}  // namespace flowsieve
