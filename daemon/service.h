#pragma once

#include "daemon/deployment/manager.h"

namespace flowsieve {

// Runs the daemon on the calling thread, until a signal stops it or its captures end.
void run_service(DeploymentManager& deployments);

}  // namespace flowsieve
