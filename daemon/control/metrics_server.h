#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/flow/flow.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace flowsieve {

// Serves /metrics on the control thread, which never waits for a client.
class MetricsServer {
 public:
  MetricsServer(boost::asio::io_context& io, const Endpoint& endpoint,
                std::function<std::string()> metrics);
  ~MetricsServer();

  // With the port that the kernel chose, if it was 0.
  Endpoint endpoint() const;

 private:
  class Scrape;
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flowsieve
