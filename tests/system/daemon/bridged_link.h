#pragma once

#include <optional>

#include "tests/support/namespaces.h"
#include "tests/support/running_daemon.h"

namespace flowsieve::test {

// client eth0 -- left [ middle ] right -- eth0 server, with the test's thread in the middle.
class BridgedLink : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_NAMESPACES();
    middle.emplace().wire("left", client.emplace(), 1);
    middle->wire("right", server.emplace(), 2);
    visit.emplace(*middle);
  }

  void TearDown() override {
    if (daemon) daemon->stop();
  }

  void bridge(const Json& configuration = Json::object(), const Command& launcher = {}) {
    daemon.emplace(Command{"--bridge", "left,right"}, configuration, launcher);
  }

  // A launcher that leaves the daemon only what its systemd unit does.
  static Command as_plain_user() {
    const std::string needed = "+net_admin,+net_raw,+bpf,+ipc_lock";
    return {"setpriv",        "--reuid=65534",        "--regid=65534",
            "--clear-groups", "--inh-caps=" + needed, "--ambient-caps=" + needed};
  }

  // Both ends of one UDP flow.
  struct Call {
    UdpSocket caller;
    UdpSocket callee;

    // Whether each of so many datagrams gets its answer.
    bool talk(std::size_t size, int rounds) const {
      for (int round = 0; round < rounds; ++round) {
        caller.send(size);
        if (callee.receive() != size) return false;
        callee.send(size);
        if (caller.receive() != size) return false;
      }
      return true;
    }
  };

  Call call(std::uint16_t port, const std::string& network = "10.9.0.") const {
    return {{*client, network + "1", network + "2", port},
            {*server, network + "2", network + "1", port}};
  }

  // Answers every request on port 80 with `body_size` bytes, and then leaves the connection open.
  std::unique_ptr<Process> web_server(std::size_t body_size, std::size_t promised_size) const {
    const std::string reply =
        files.write("reply", "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(promised_size) +
                                 "\r\n\r\n" + std::string(body_size, 'x'));
    auto process = server->start({"socat", "TCP6-LISTEN:80,reuseaddr",
                                  "SYSTEM:read -r _; cat " + reply + "; cat >/dev/null"});
    EXPECT_TRUE(server->listens_on(80));
    return process;
  }

  TempDir files;
  std::optional<Host> client;
  std::optional<Host> middle;
  std::optional<Host> server;
  std::optional<Host::Visit> visit;
  std::optional<Daemon> daemon;
};

}  // namespace flowsieve::test
