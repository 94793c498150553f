#pragma once

#include "daemon/control/rpc.h"
#include "daemon/control/status.h"
#include "daemon/dataplane/dataplane.h"
#include "daemon/deployment/governor.h"
#include "daemon/deployment/loader.h"

namespace flowsieve {

// What the control socket can ask of the running daemon.
class Controls {
 public:
  virtual ~Controls() = default;

  virtual Governor& governor() = 0;
  virtual Dataplane& dataplane() = 0;
  virtual Loader& loader() = 0;
  virtual Status status() = 0;

  // As Governor's, and the service manager hears of it.
  virtual Loader::Change reload(const std::optional<std::string>& model) = 0;
};

// The result of each method that changes the model or the mode. For any thread.
std::string in_force(const Governor& governor, const std::vector<std::string>& warnings = {});

// For the control thread.
Methods control_methods(Controls& controls);

void subscribe(const RpcCall& call);

}  // namespace flowsieve
