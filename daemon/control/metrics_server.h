#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "core/flow/flow.h"

namespace flowsieve {

// Serves /metrics on the control thread, which never waits for a client.
//
// prometheus-cpp's Exposer cannot take its place. That gives each connection one of a fixed number
// of threads, so as many idle clients block every scrape until they time out, and it cannot close
// a client to free a descriptor for the control socket.
class MetricsServer {
 public:
  MetricsServer(boost::asio::io_context& io, const Endpoint& endpoint,
                std::function<std::string()> metrics);

  // With the port that the kernel chose, if it was 0.
  Endpoint endpoint() const { return {address_, acceptor_.local_endpoint().port()}; }

 private:
  class Scrape;

  bool make_room(std::size_t keep);

  const Address address_;
  const std::function<std::string()> metrics_;
  boost::asio::ip::tcp::acceptor acceptor_;
  std::list<std::weak_ptr<Scrape>> scrapes_;
};

}  // namespace flowsieve
