// The daemon's answers as text for people.
#pragma once

#include <string>

#include "cli/ctl/client.h"

namespace flowsieve {

std::string status_view(const RpcValue& status);

// The rates between two answers to `status`.
std::string top_view(const RpcValue& before, const RpcValue& now);

// "model 3f2a9c (shipped), mode observe"
std::string in_force_view(const RpcValue& answer);

std::string event_header();
std::string event_row(const RpcValue& event);

}  // namespace flowsieve
