// Hosts for tests, in network namespaces that have no name and go with the test's process.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include "io/system/posix.h"
#include "tests/support/bytes.h"
#include "tests/support/process.h"

namespace flowsieve::test {

class Host {
 public:
  // While this lives, the calling thread's new sockets and children belong to the host.
  class Visit {
   public:
    explicit Visit(const Host& host);
    ~Visit();
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    Descriptor home_;
  };

  Host();

  static bool possible();

  // Runs a shell script, and throws if a command in it fails.
  std::string shell(const std::string& script) const;
  std::unique_ptr<Process> start(const Command& command) const;

  // A veth pair as `ip link add` makes it, with the other host's eth0 up at 10.9.0.N and fd09::N.
  // Each end may have further options of that command.
  void wire(const std::string& interface, const Host& other, int number,
            const std::string& near_options = "", const std::string& far_options = "") const;

  bool listens_on(std::uint16_t tcp_port) const;

 private:
  Descriptor namespace_;
};

// Sends whole frames.
class RawSocket {
 public:
  explicit RawSocket(const Host& host, const char* interface = "eth0");
  void send(const Bytes& frame) const;

 private:
  Descriptor socket_;
};

// A connected UDP socket between two of the wired hosts' addresses.
class UdpSocket {
 public:
  UdpSocket(const Host& host, const std::string& from, const std::string& to, std::uint16_t port);

  void send(std::size_t size) const;

  // The size of the next datagram.
  std::optional<std::size_t> receive(std::chrono::milliseconds patience = std::chrono::seconds{
                                         20}) const;

 private:
  Descriptor socket_;
};

}  // namespace flowsieve::test

#define SKIP_WITHOUT_NAMESPACES()                \
  if (!::flowsieve::test::Host::possible())      \
  GTEST_SKIP() << "needs root, to make network " \
                  "namespaces"
