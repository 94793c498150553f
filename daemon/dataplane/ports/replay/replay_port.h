// Captures as a port. A thread reads them, and puts each frame on the queue of the worker that owns
// its flow. It waits for full queues, and loses nothing.
#pragma once

#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

std::unique_ptr<Port> open_replay(const PortOptions& options);

}  // namespace flowsieve
