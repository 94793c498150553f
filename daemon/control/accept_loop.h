// For source files only: it brings in Asio.
#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include <boost/asio/steady_timer.hpp>

namespace flowsieve {

// Hands each new connection to `serve`, until the acceptor is closed.
template <typename Acceptor, typename Serve>
void accept_loop(Acceptor& acceptor, const Serve& serve) {
  acceptor.async_accept([&acceptor, serve](boost::system::error_code error, auto socket) {
    if (error == boost::asio::error::operation_aborted || !acceptor.is_open()) return;
    if (!error) {
      serve(std::move(socket));
      return accept_loop(acceptor, serve);
    }
    // Out of descriptors, most likely. Trying again at once would spin.
    const auto pause = std::make_shared<boost::asio::steady_timer>(acceptor.get_executor(),
                                                                   std::chrono::milliseconds{100});
    pause->async_wait([&acceptor, serve, pause](auto /*error*/) { accept_loop(acceptor, serve); });
  });
}

}  // namespace flowsieve
