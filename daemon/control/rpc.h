// JSON-RPC 2.0, a line at a time.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "daemon/config/field.h"
#include "daemon/control/protocol.h"

namespace flowsieve {

struct Reply {
  std::string line;        // empty where no answer is due
  bool subscribe = false;  // the client wants events from now on
};

// Returns its result as JSON text. A BadField blames the parameters, and any other exception the
// state of things.
using Method = std::function<std::string(const Field& parameters, Reply& reply)>;
using Methods = std::map<std::string, Method, std::less<>>;

Reply answer_request(std::string_view line, const Methods& methods);

// For a request whose id is not known.
std::string error_line(RpcError code, const std::string& message);

}  // namespace flowsieve
