#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <sys/types.h>

#include "io/system/posix.h"

namespace flowsieve {

// A child process that keeps some capabilities when the daemon gives up its own, and uses them on
// request. Of the daemon's descriptors it keeps only standard error, and it ends with the daemon.
class PrivilegedProcess {
 public:
  struct Reply {
    std::string bytes;  // a few thousand at most, as for a request
    std::vector<Descriptor> descriptors;
  };

  // Runs in the child. It must not trust the request, since the daemon reads hostile packets.
  using Handler = std::function<Reply(const std::string& request)>;

  // Forks, so it belongs before DPDK and the threads. The child keeps `capabilities`.
  PrivilegedProcess(const char* name, std::span<const int> capabilities, const Handler& handler);
  ~PrivilegedProcess();
  PrivilegedProcess(const PrivilegedProcess&) = delete;
  PrivilegedProcess& operator=(const PrivilegedProcess&) = delete;

  // For one thread at a time. Waits for the reply, and throws the text that the handler throws.
  Reply ask(const std::string& request) const;

 private:
  std::string name_;
  Descriptor channel_;
  pid_t child_ = 0;
};

}  // namespace flowsieve
