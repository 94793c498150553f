#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "daemon/control/rpc.h"
#include "daemon/export/publisher.h"

namespace flowsieve {

// The control socket or the audit's, which at first only its owner and root can open. It carries
// lines, and never waits for a client: one that does not read gets no more answers, and misses
// events. Past the limit, a new client takes the place of the one that has been quiet longest.
class ControlServer final : public Broadcaster {
 public:
  // Runs on the thread of the `io`, and may respond from any.
  using Answer = std::function<void(std::string request, Respond respond)>;

  // Takes over the socket of a daemon that has died, and throws at that of a live one.
  ControlServer(boost::asio::io_context& io, const std::string& path, Answer answer);
  ~ControlServer() override;

  // For `audit.group`. Must be called before any other thread starts.
  void open_to_group(const std::string& name) const;

  // The rest is for any thread.
  void broadcast(std::string lines, std::size_t count) override;
  std::uint64_t subscribers() const override;
  std::uint64_t events_lost() const;

  // Whether anything is still on its way to a client.
  bool sending() const;

 private:
  struct Shared;
  class Session;

  std::shared_ptr<Shared> shared_;
  const std::string path_;
  boost::asio::local::stream_protocol::acceptor acceptor_;
};

}  // namespace flowsieve
