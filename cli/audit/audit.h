#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/events/protocol.h"

namespace flowsieve {

struct AuditOptions {
  std::string socket = kDefaultAuditSocket;
  std::string folder = "audit";
  std::uint32_t most_mebibytes = 256;
  std::vector<std::string> classes;  // empty for all that libndpi can tell
};

// Returns when the daemon stops.
void audit(const AuditOptions& options);

}  // namespace flowsieve
