// Accepts connections without letting clients use up the descriptors of the process.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

#include <boost/asio/steady_timer.hpp>
#include <fcntl.h>
#include <sys/resource.h>

namespace flowsieve {

// The last descriptors under the process's limit are for the daemon's files, and for the few
// clients that each server may keep however many the others have.
inline constexpr rlim_t kReservedDescriptors = 32;
inline constexpr std::size_t kFewClients = 4;

// The kernel gives out the lowest free number, so a high one means that all below it are taken.
inline bool is_reserved(int descriptor) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor) + kReservedDescriptors >= limit.rlim_cur;
}

template <typename Socket>
void take_lowest_descriptor(Socket& socket, const typename Socket::protocol_type& protocol) {
  const int lowest = fcntl(socket.native_handle(), F_DUPFD_CLOEXEC, 0);
  if (lowest >= 0) socket = Socket(socket.get_executor(), protocol, lowest);
}

// Hands each new connection to `serve`, until the acceptor is closed. When descriptors run short,
// `make_room(keep)` closes an old connection if there are more than `keep`, and says whether it
// did.
template <typename Acceptor, typename Serve, typename MakeRoom>
void accept_loop(Acceptor& acceptor, const Serve& serve, const MakeRoom& make_room) {
  acceptor.async_accept([&acceptor, serve, make_room](boost::system::error_code error,
                                                      auto socket) {
    if (error == boost::asio::error::operation_aborted || !acceptor.is_open()) return;
    const auto go_on = [&acceptor, serve, make_room] { accept_loop(acceptor, serve, make_room); };
    if (!error) {
      if (is_reserved(socket.native_handle()) && make_room(kFewClients))
        take_lowest_descriptor(socket, acceptor.local_endpoint().protocol());
      serve(std::move(socket));
      return go_on();
    }
    if (error == boost::asio::error::no_descriptors && make_room(1)) return go_on();
    // Trying again at once would spin.
    const auto pause = std::make_shared<boost::asio::steady_timer>(acceptor.get_executor(),
                                                                   std::chrono::milliseconds{100});
    pause->async_wait([go_on, pause](auto /*error*/) { go_on(); });
  });
}

}  // namespace flowsieve
