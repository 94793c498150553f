// A tap on a host's own interface.
#include <csignal>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

class HostTap : public BridgedLink {
 protected:
  void SetUp() override {
    BridgedLink::SetUp();
    if (IsSkipped()) return;
    middle->shell(
        "ip link add name wire up type bridge; ip link set left master wire; ip link set right "
        "master wire");
  }

  Json flow_to(std::uint16_t port) const {
    const Json flows = daemon->call("flows", {{"port", port}})["result"]["flows"];
    return flows.empty() ? Json{{"flow", {{"pkts_toserver", 0}}}} : flows[0];
  }
};

// The server's frames are merged where they enter the switch, and cut up where they leave it.
TEST_F(HostTap, CountsMergedTcpAsTheWireHasIt) {
  middle->shell("ethtool -K left tso off gso off");
  const auto download = [&](const char* interface) {
    daemon.emplace(Command{"--tap", interface});
    const auto web = web_server(300'000, 300'000);
    client->shell("curl -sS --noproxy '*' -m 30 -o /dev/null http://10.9.0.2/");
  };
  const auto sent = [&](const char* interface, int column) {
    return std::stoull(
        middle->shell(fmt::format("awk '/{}:/ {{print ${}}}' /proc/net/dev", interface, column)));
  };
  for (const Host* host : {&*client, &*middle, &*server})
    host->shell("sysctl -q net.ipv6.conf.all.disable_ipv6=1");
  ASSERT_TRUE(call(7000).talk(kVoiceSize, 1));  // and so no ARP later
  const std::array before{sent("left", 11), sent("left", 10), sent("right", 3)};
  download("right");
  EXPECT_TRUE(eventually([&] {
    const Json flow = flow_to(80)["flow"];
    return flow.value("pkts_toclient", 0U) > 200 &&
           sent("left", 11) - before[0] - flow["pkts_toclient"].get<std::uint64_t>() <= 4;
  })) << flow_to(80);
  const Json flow = flow_to(80)["flow"];
  EXPECT_NEAR(flow["bytes_toclient"], sent("left", 10) - before[1], 4 * 100);
  EXPECT_LT(sent("right", 3) - before[2], 100) << "the frames were not merged";
  EXPECT_GT(daemon->count("/packets/received"), 200);
}

TEST_F(HostTap, CutsMergedDatagramsAsTheirSenderAsked) {
  if (utsname system{}; uname(&system) == 0 && strverscmp(system.release, "6.2") < 0)
    GTEST_SKIP() << "needs Linux 6.2";
  daemon.emplace(Command{"--tap", "left"});
  const Host::Visit at_client(*client);
  const Descriptor sender(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int size = kVoiceSize;
  ASSERT_EQ(setsockopt(sender.get(), SOL_UDP, UDP_SEGMENT, &size, sizeof size), 0);
  const sockaddr_in to{
      .sin_family = AF_INET, .sin_port = htons(7000), .sin_addr = {htonl(0x0a09'0002)}};
  const Bytes payload(5 * kVoiceSize);
  for (int i = 0; i < 2; ++i)
    sendto(sender.get(), payload.data(), payload.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof to);
  EXPECT_TRUE(eventually([&] { return flow_to(7000)["flow"]["pkts_toserver"] == 10; }))
      << flow_to(7000);
  EXPECT_EQ(flow_to(7000)["class"], "voice");
  EXPECT_EQ(flow_to(7000)["flow"]["bytes_toserver"], 10 * (42 + kVoiceSize));
}

// Each direction has a tap of its own, and the calls' ports spread them over both workers.
TEST_F(HostTap, KeepsTheGapsOfPacketsThatWaitedForIt) {
  middle->shell("ip link delete wire");
  daemon.emplace(Command{"--tap", "left", "--tap", "right", "--workers", "2"},
                 Json{{"model", files.write("looks.json", model_with_looks())}});
  std::vector<Frames> calls;
  for (std::uint16_t port = 7000; port < 7008; ++port)
    calls.push_back(exchange(kUnknownSize, port, 96).frames());
  const std::array wires{RawSocket(*client), RawSocket(*server)};
  daemon->process().signal(SIGSTOP);
  const auto start = std::chrono::steady_clock::now();
  for (const TestFrame& frame : merge(calls)) {
    std::this_thread::sleep_until(start + (frame.time - kEpoch));
    wires[frame.bytes[26] != 192].send(frame.bytes);
  }
  daemon->process().signal(SIGCONT);
  for (std::uint16_t port = 7000; port < 7008; ++port) {
    ASSERT_TRUE(eventually([&] { return flow_to(port).contains("look"); }));
    EXPECT_EQ(flow_to(port)["class"], "call") << flow_to(port);
  }
  EXPECT_GT(daemon->metric("flowsieve_packets_steered_total"), 0);
  EXPECT_THAT(daemon->ctl({"--format", "table", "flows"}).out,
              testing::ContainsRegex("call +match +(32|64|96) pass"));
}

TEST_F(HostTap, SeesTagsAndEachLoopbackPacketOnce) {
  daemon.emplace(Command{"--tap", "left", "--tap", "lo"});
  const Bytes datagram = ip("192.0.2.1", "192.0.2.2", 17, udp(1, 7001, Bytes(50)));
  RawSocket(*client).send(ethernet(join({be16(0x8100), be16(12), be16(0x0800), datagram})));
  UdpSocket(*middle, "127.0.0.1", "127.0.0.2", 7002).send(50);
  for (const std::uint16_t port : {7001, 7002})
    EXPECT_TRUE(eventually([&] { return flow_to(port)["flow"]["pkts_toserver"] == 1; })) << port;
  EXPECT_EQ(flow_to(7001)["vlan"], Json::array({12}));
  EXPECT_EQ(flow_to(7001)["flow"]["bytes_toserver"], 18 + datagram.size());
  EXPECT_EQ(flow_to(7002)["flow"]["pkts_toserver"], 1);
}

TEST_F(HostTap, FollowsAnInterfaceThatIsMadeAnew) {
  daemon.emplace(Command{"--tap", "left"});
  const auto is_up = [&] { return daemon->metric(R"(flowsieve_port_up{port="left"})") == 1; };
  for (const std::uint16_t port : {7000, 7001}) {
    middle->shell("ip link delete left");
    EXPECT_FALSE(is_up());
    EXPECT_TRUE(eventually([&] { return daemon->process().err().ends_with("when it is back\n"); }));
    middle->wire("left", *client, 1);
    middle->shell("ip link set left master wire");
    ASSERT_TRUE(eventually(is_up));
    EXPECT_TRUE(call(port).talk(kVoiceSize, 3));
    EXPECT_TRUE(eventually([&] { return flow_to(port).value("class", "") == "voice"; }));
  }
  EXPECT_THAT(daemon->process().err(), HasSubstr("left is back"));
  EXPECT_THAT(middle->shell("ip -d link show left"), HasSubstr("promiscuity 2"));
}

TEST(TapInEnforceMode, SaysThatTheWireIsUntouched) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}), {{"policy", {{"mode", "enforce"}}}});
  const auto says_so = HasSubstr("a tap cannot change the traffic");
  EXPECT_THAT(daemon.process().err(), says_so);
  EXPECT_THAT(daemon.ctl({"--format", "table", "status"}).out, says_so);
  EXPECT_EQ(daemon.status()["enforcing"], false);
  EXPECT_EQ(daemon.metric("flowsieve_enforcing"), 0);
  EXPECT_THAT(daemon.call("set_mode", {{"mode", "observe"}}).dump(), Not(says_so));
  EXPECT_THAT(daemon.call("set_mode", {{"mode", "enforce"}}).dump(), says_so);

  const Daemon bridge(capture_bridge(files, {}), {{"policy", {{"mode", "enforce"}}}});
  EXPECT_EQ(bridge.status()["enforcing"], true);
  EXPECT_THAT(bridge.status().dump(), Not(says_so));
}

}  // namespace
}  // namespace flowsieve::test
