// A PCI device or a virtual one, through DPDK's own drivers.
#pragma once

#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

std::unique_ptr<Port> open_dpdk_tap(const std::string& name, const PortOptions& options);
Ports open_dpdk_bridge(const PortOptions& options);

}  // namespace flowsieve
