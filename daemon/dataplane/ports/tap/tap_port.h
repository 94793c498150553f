// Listens to an interface of the kernel and takes nothing from it: the host keeps its traffic, and
// what the host sends is seen too.
//
// libpcap would not say how a merged frame is cut up on the wire, and cannot move to a new
// interface once the daemon has given up its capabilities. A packet socket does both.
#pragma once

#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

std::unique_ptr<Port> open_kernel_tap(const std::string& name, const PortOptions& options);

}  // namespace flowsieve
