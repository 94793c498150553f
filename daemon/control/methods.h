// The methods of the two sockets. docs/control.md describes them.
#pragma once

#include "daemon/control/rpc.h"
#include "daemon/control/status.h"

namespace flowsieve {

// Makes the change for a reload of this model or, without one, of the configuration.
using Reload = std::function<Loader::Change(const std::optional<std::string>& model)>;

// Both are for the control thread, and so lack `set_mode`.
Methods control_methods(Components& daemon, Loader& loader, Reload reload);
Methods audit_methods(Components& daemon);

// The result of each method that changes the model or the mode. For any thread.
std::string in_force(const DeploymentManager& deployments,
                     const std::vector<std::string>& warnings = {});

}  // namespace flowsieve
