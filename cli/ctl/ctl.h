// The commands of `flowsieve ctl`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/events/protocol.h"

namespace flowsieve {

struct CtlOptions {
  std::string socket = kDefaultSocket;
  std::string format;  // empty for a table on a terminal, and JSON elsewhere
  std::string argument;
  std::optional<std::string> class_name;
  std::optional<std::string> event_type;
  std::optional<std::string> protocol;
  std::optional<std::string> address;
  std::optional<std::uint16_t> port;
  std::uint64_t count = UINT64_MAX;  // of flows, events or screens
  double interval = 1;
};

void ctl_status(const CtlOptions& options);
void ctl_top(const CtlOptions& options);
void ctl_flows(const CtlOptions& options);
void ctl_watch(const CtlOptions& options);
void ctl_reload(const CtlOptions& options);
void ctl_rollback(const CtlOptions& options);
void ctl_mode(const CtlOptions& options);
void ctl_shadow(const CtlOptions& options);
void ctl_promote(const CtlOptions& options);
void ctl_restore(const CtlOptions& options);

}  // namespace flowsieve
