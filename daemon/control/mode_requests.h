#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "daemon/control/rpc.h"
#include "daemon/deployment/governor.h"

namespace flowsieve {

// Answers `set_mode`, on the socket's thread. The control thread and the disk each get a moment to
// do their part, and a bypass is then answered without them.
class ModeRequests {
 public:
  // Starts the thread that saves the mode.
  ModeRequests(Governor& governor, boost::asio::io_context& socket_io,
               boost::asio::io_context& control_io)
      : governor_(governor), socket_io_(socket_io), control_io_(control_io) {}
  ~ModeRequests() { disk_.join(); }

  void set_mode(const RpcCall& call);

 private:
  struct Request;

  void save(const std::shared_ptr<Request>& request);
  void install(const std::shared_ptr<Request>& request);
  void answer_if_due(Request& request);

  Governor& governor_;
  boost::asio::io_context& socket_io_;
  boost::asio::io_context& control_io_;
  boost::asio::thread_pool disk_{1};
};

}  // namespace flowsieve
