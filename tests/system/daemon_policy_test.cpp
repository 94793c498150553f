// A bridge of virtual devices that read and write captures, so these need no privilege.
#include <gmock/gmock.h>

#include "tests/system/running_daemon.h"

namespace flowsieve::test {
namespace {

using testing::ElementsAre;

constexpr std::size_t kTrafficClassAt = 15;  // in IPv4 over plain Ethernet

Json policy_in_mode(const char* mode) {
  Json configuration =
      Json::parse(R"({"policy": {"classes": {"voice": {"action": "mark", "dscp": 46},
                                                             "banned": {"action": "drop"}}}})");
  configuration["policy"]["mode"] = mode;
  return configuration;
}

struct Bridged {
  std::vector<Bytes> sent;
  std::vector<Json> events;
  Json packets;
};

Bridged through_bridge(const Frames& frames, const Json& configuration) {
  const TempDir files;
  Daemon daemon(capture_bridge(files, frames), configuration);
  Json packets;
  EXPECT_TRUE(eventually([&] {
    packets = daemon.status()["packets"];
    std::size_t accounted = packets["forwarded"];
    for (const Json& count : packets["dropped"]) accounted += count.get<std::size_t>();
    return accounted == frames.size() && packets["received"] == accounted;
  })) << packets;
  daemon.stop();
  return {frames_in(files.path("sent1.pcap")), daemon.events(), packets};
}

std::vector<Bytes> bytes_of(const Frames& frames) {
  std::vector<Bytes> bytes;
  for (const TestFrame& frame : frames) bytes.push_back(frame.bytes);
  return bytes;
}

TEST(DaemonPolicy, ObservesByDefault) {
  Json configuration = policy_in_mode("");
  configuration["policy"].erase("mode");
  const Frames frames = exchange(kBannedSize, 2000).frames();
  const Bridged out = through_bridge(frames, configuration);
  EXPECT_EQ(out.sent, bytes_of(frames));
  EXPECT_EQ(out.events.at(0)["action"], "drop");
}

TEST(DaemonPolicy, OnlyForwardsInBypass) {
  const Frames frames = exchange(kBannedSize, 2000).frames();
  const Bridged out = through_bridge(frames, policy_in_mode("bypass"));
  EXPECT_EQ(out.sent, bytes_of(frames));
  EXPECT_THAT(out.events, testing::IsEmpty());
}

TEST(DaemonPolicy, MarksFromTheDecidingPacketOn) {
  std::vector<int> marks;
  for (const Bytes& frame :
       through_bridge(exchange(kVoiceSize, 2000).frames(), policy_in_mode("enforce")).sent) {
    marks.push_back(frame[kTrafficClassAt] >> 2);
  }
  EXPECT_THAT(marks, ElementsAre(0, 0, 0, 0, 0, 46, 46, 46));
}

TEST(DaemonPolicy, DropsAllButExemptFlows) {
  const auto in_vlan = [](const Bytes& packet, Direction) {
    return ethernet(join({be16(0x8100), be16(12), ether_type_of(packet), packet}));
  };
  Conversation from_exempt_prefix = Conversation::udp().from("10.1.2.3", 2003);
  for (int i = 0; i < 8; ++i) from_exempt_prefix.client(kBannedSize);
  Json configuration = policy_in_mode("enforce");
  configuration["policy"]["exempt"] = {
      {"ports", {2001}}, {"vlans", {"10-12"}}, {"prefixes", {"10.0.0.0/8"}}};
  const Bridged out = through_bridge(
      merge({exchange(kBannedSize, 2000).frames(), exchange(kBannedSize, 2001).frames(),
             exchange(kBannedSize, 2002).frames(in_vlan), from_exempt_prefix.frames()}),
      configuration);
  EXPECT_EQ(out.sent.size(), 5 + 3 * 8);
  EXPECT_EQ(out.packets["dropped"]["policy"], 3);
  for (const Json& event : out.events)
    EXPECT_EQ(event["action"], event["src_port"] == 2000 ? "drop" : "pass");
}

TEST(DaemonPolicy, ActsOnUnknownOnlyWhenAskedAndNeverMidStream) {
  const Frames frames =
      merge({exchange(kUnknownSize, 2000).frames(),
             Conversation::tcp().client(kBannedSize).server(9).client(9).frames()});
  Json configuration = policy_in_mode("enforce");
  EXPECT_EQ(through_bridge(frames, configuration).sent.size(), 11);
  configuration["policy"]["classes"]["unknown"] = {{"action", "drop"}};
  EXPECT_EQ(through_bridge(frames, configuration).sent.size(), 8);
}

TEST(DaemonPolicy, HoldsBackAVirtualDeviceForBusyWorkers) {
  Frames frames;
  for (int port = 0; port < 30'000; ++port) {
    frames.push_back({in_ethernet(ip("192.0.2.1", "192.0.2.2", 17, udp(port, 9, {1}))), kEpoch});
  }
  EXPECT_EQ(through_bridge(frames, {{"workers", 4}, {"log", false}}).sent.size(), frames.size());
}

// Three datagrams in two fragments each, with the later fragments stripped of what names a flow.
Frames fragmented_flow(std::uint16_t port) {
  Frames frames;
  for (int datagram = 0; datagram < 3; ++datagram) {
    for (const std::uint8_t place : {0x20, 0x01}) {
      Bytes packet = ip("192.0.2.1", "198.51.100.7", 17, udp(port, 9, Bytes(40, datagram)),
                        port * 3 + datagram);
      packet[6] = place;
      frames.push_back({in_ethernet(packet), kEpoch});
    }
  }
  return frames;
}

TEST(DaemonPolicy, KeepsEachFlowsFramesWholeAndInOrderOverFourWorkers) {
  std::vector<Frames> flows;
  flows.reserve(200);
  for (std::uint16_t port = 2000; port < 2100; ++port) {
    flows.push_back(exchange(kUnknownSize, port).client(8000).frames());
    flows.push_back(fragmented_flow(port + 1000));
  }
  Json configuration = policy_in_mode("enforce");
  configuration["workers"] = 4;
  const std::vector<Bytes> sent = through_bridge(merge(flows), configuration).sent;
  ASSERT_EQ(sent.size(), 1500);
  for (const Frames& flow : flows) {
    auto at = sent.begin();
    for (const TestFrame& frame : flow) at = std::find(at, sent.end(), frame.bytes);
    ASSERT_NE(at, sent.end());
  }
}

}  // namespace
}  // namespace flowsieve::test
