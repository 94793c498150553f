#pragma once

#include <string>

#include "cli/ctl/ctl_client.h"

namespace flowsieve {

// The part of `ctl status` on drift, the audit and the shadow model.
std::string assurance_view(const RpcValue& status);

}  // namespace flowsieve
