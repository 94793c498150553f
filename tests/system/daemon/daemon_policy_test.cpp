// A bridge of virtual devices that read and write captures, so these need no privilege.
#include <gmock/gmock.h>

#include "tests/support/running_daemon.h"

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

TEST(DaemonPolicy, ExemptsAWholeFlowByTheVlanOfEitherDirection) {
  const auto in_vlans = [](int to_server, int to_client) {
    return [=](const Bytes& packet, Direction direction) {
      const int vlan = direction == Direction::kToServer ? to_server : to_client;
      return ethernet(join({be16(0x8100), be16(vlan), ether_type_of(packet), packet}));
    };
  };
  Json configuration = policy_in_mode("enforce");
  configuration["policy"]["exempt"] = {{"vlans", {12}}};
  const Bridged out = through_bridge(merge({exchange(kBannedSize, 2000).frames(in_vlans(5, 6)),
                                            exchange(kBannedSize, 2001).frames(in_vlans(12, 6)),
                                            exchange(kBannedSize, 2002).frames(in_vlans(5, 12))}),
                                     configuration);
  EXPECT_EQ(out.sent.size(), 5 + 2 * 8);
  for (const Json& event : out.events) {
    EXPECT_EQ(event["action"], event["src_port"] == 2000 ? "drop" : "pass");
    EXPECT_EQ(event["vlan"][0], event["src_port"] == 2000 ? 5 : 12);
  }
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

TEST(DaemonPolicy, NamesNewFlowsWhenJudgedOnesFillTheTable) {
  for (const bool tcp : {false, true}) {
    Frames frames;
    for (std::uint16_t port = 1; port <= 1200; ++port) {
      Conversation flow = (tcp ? Conversation::tcp() : Conversation::udp()).from("192.0.2.1", port);
      if (tcp) flow.handshake();
      const std::size_t size = port <= 1000 ? kUnknownSize : kVoiceSize;
      for (int i = 0; i < 3; ++i) flow.client(size).server(size);
      std::ranges::move(flow.frames(), std::back_inserter(frames));
    }
    const std::vector<Json> events =
        through_bridge(frames, {{"flows", {{"capacity", 256}}}}).events;
    const auto is_named = [](const Json& event) {
      return event["event_type"] == "verdict" && event["class"] == "voice";
    };
    EXPECT_GE(std::ranges::count_if(events, is_named), 190) << tcp;
  }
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

// Six datagrams that name the flow, and then 100 of 20 fragments each. The ids of all flows are
// alike, and their hosts are neighbours.
Frames flow_with_large_datagrams(std::size_t first_size, int host, bool ipv6) {
  const std::string from = (ipv6 ? "2001:db8::" : "192.0.2.") + std::to_string(host);
  const std::string to = ipv6 ? "2001:db8::99" : "192.0.2.99";
  Conversation opening = Conversation::udp().from(from, 2000).to(to, 9);
  for (int i = 0; i < 6; ++i) opening.client(first_size + i);
  Frames frames = opening.frames();
  const Bytes datagram = udp(2000, 9, Bytes(19'992));
  for (std::uint16_t id = 100; id < 200; ++id) {
    for (std::ptrdiff_t at = 0; at < 20'000; at += 1000) {
      const Bytes part(datagram.begin() + at, datagram.begin() + at + 1000);
      const bool more = at < 19'000;
      Bytes packet = ipv6 ? ip(from, to, 44, join({{17, 0}, be16(at + more), be32(id), part}))
                          : ip(from, to, 17, part, id);
      if (!ipv6) std::ranges::copy(be16(at / 8 + (more ? 0x2000 : 0)), packet.begin() + 6);
      frames.push_back({in_ethernet(packet), frames.back().time + Duration{1}});
    }
  }
  return frames;
}

class Fragments : public testing::TestWithParam<bool> {};

TEST_P(Fragments, ShareTheFateOfTheirFirst) {
  const bool ipv6 = GetParam();
  Json configuration = policy_in_mode("enforce");
  configuration["workers"] = 2;
  configuration["policy"]["classes"]["bulk"] = {
      {"action", "limit"}, {"rate", "8kbit"}, {"burst", 110'000}};
  const Bridged out = through_bridge(merge({flow_with_large_datagrams(kUnknownSize, 1, ipv6),
                                            flow_with_large_datagrams(kVoiceSize, 2, ipv6),
                                            flow_with_large_datagrams(kBannedSize, 3, ipv6),
                                            flow_with_large_datagrams(kBulkSize, 4, ipv6)}),
                                     configuration);
  std::map<int, int> sent;  // fragments, by host
  std::map<int, int> marked;
  for (const Bytes& frame : out.sent) {
    if (frame.size() != 1000 + (ipv6 ? 62 : 34)) continue;
    const int host = frame[ipv6 ? 37 : 29];
    if (ipv6 && frame[20] != 44) continue;
    ++sent[host];
    marked[host] +=
        (ipv6 ? (frame[14] << 8 | frame[15]) >> 6 & 63 : frame[kTrafficClassAt] >> 2) == 46;
  }
  using testing::Pair;
  EXPECT_THAT(sent, ElementsAre(Pair(1, 2000), Pair(2, 2000), Pair(4, testing::AnyOf(100, 120))));
  EXPECT_THAT(marked, ElementsAre(Pair(1, 0), Pair(2, 2000), Pair(4, 0)));
}

INSTANTIATE_TEST_SUITE_P(Of, Fragments, testing::Bool(),
                         [](const auto& ipv6) { return ipv6.param ? "Ipv6" : "Ipv4"; });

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
