#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "daemon/control/rpc.h"
#include "daemon/deployment/manager.h"

namespace flowsieve {

// Answers `set_mode`, on the socket's thread. It waits half a second for the mode to be saved and
// for the workers to get it. After that it answers without the disk, and a bypass even without the
// control thread.
class ModeRequests {
 public:
  // Starts the thread that saves the mode.
  ModeRequests(DeploymentManager& deployments, boost::asio::io_context& socket_io,
               boost::asio::io_context& control_io)
      : deployments_(deployments), socket_io_(socket_io), control_io_(control_io) {}
  ~ModeRequests() { disk_.join(); }

  void set_mode(const RpcCall& call);

 private:
  struct Request;

  void save(const std::shared_ptr<Request>& request);
  void install(const std::shared_ptr<Request>& request);
  void answer_if_due(Request& request);

  DeploymentManager& deployments_;
  boost::asio::io_context& socket_io_;
  boost::asio::io_context& control_io_;
  boost::asio::thread_pool disk_{1};
};

}  // namespace flowsieve
