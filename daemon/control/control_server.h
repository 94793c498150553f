#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "daemon/control/rpc.h"
#include "daemon/export/publisher.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace flowsieve {

// The control socket, which only its owner and root can open. It carries lines, and never waits for
// a client: one that does not read gets no more answers, and misses events. Past the
// limit, a new client takes the place of the one that has been quiet longest.
class ControlServer final : public Audience {
 public:
  // Runs on the thread of the `io`, and may respond from any.
  using Answer = std::function<void(std::string request, Respond respond)>;

  // Takes over the socket of a daemon that has died, and throws at that of a live one.
  ControlServer(boost::asio::io_context& io, const std::string& path, Answer answer);
  ~ControlServer() override;

  // All of these are for any thread.
  bool listening() const override { return subscribers() > 0; }
  void broadcast(std::string lines, std::size_t count) override;

  std::uint64_t subscribers() const;
  std::uint64_t events_lost() const;

  // Whether anything is still on its way to a client.
  bool sending() const;

 private:
  struct Shared;
  class Session;
  struct Listener;

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flowsieve
