// All that the daemon says of itself, to `status` and to Prometheus alike.
#pragma once

#include "daemon/assurance/monitor.h"
#include "daemon/control/control_server.h"
#include "daemon/export/ipfix_exporter.h"

namespace flowsieve {

// The parts of a running daemon. The dataplane and the monitor are always there, and the others if
// they are configured.
struct Components {
  DeploymentManager& deployments;
  const std::chrono::system_clock::time_point started = std::chrono::system_clock::now();
  std::optional<ControlServer> control_socket;
  std::optional<ControlServer> audit_socket;
  std::optional<EventLog> log;
  std::optional<Dataplane> dataplane;
  std::optional<IpfixExporter> ipfix;
  std::optional<ModelMonitor> monitor;
};

// Both are for the control thread, and wait for the workers.
std::string status_json(Components& daemon);
std::string metrics_text(Components& daemon);

}  // namespace flowsieve
