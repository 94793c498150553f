#pragma once

#include "daemon/deployment/governor.h"

namespace flowsieve {

// Runs the daemon on the calling thread, until a signal stops it or its captures end.
void run_service(Governor& governor);

}  // namespace flowsieve
