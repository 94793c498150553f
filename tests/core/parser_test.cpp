#include "core/packet/parser.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/core/wrappings.h"
#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

struct Parsed {
  std::optional<Skip> skip;
  Packet packet;
};

Parsed parsed(const Bytes& bytes, Link link = Link::kEthernet) {
  Parsed result{};
  result.skip = parse({.bytes = bytes, .link = link}, result.packet);
  return result;
}

Bytes over_ipv4(std::uint8_t protocol, const Bytes& payload) {
  return in_ethernet(ip("10.0.0.1", "10.0.0.2", protocol, payload));
}

Bytes over_ipv6(std::uint8_t protocol, const Bytes& payload) {
  return in_ethernet(ip("2001:db8::1", "2001:db8::2", protocol, payload));
}

Bytes with(Bytes bytes, std::ptrdiff_t offset, const Bytes& replacement) {
  std::ranges::copy(replacement, bytes.begin() + offset);
  return bytes;
}

Conversation fetch(Conversation start) {
  return start.handshake().client(517).server(0).server(1400).close();
}

TEST(Parser, FindsTheSameConversationHoweverItIsCarried) {
  const auto ipv6 = Conversation::tcp().from("2001:db8::2", 40000).to("2001:db8::1", 443);
  for (const Wrapping& wrapping : all_wrappings()) {
    for (const Conversation& conversation : {fetch(Conversation::tcp()), fetch(ipv6)}) {
      SCOPED_TRACE(wrapping.name);
      const auto plain = track(conversation);
      const auto wrapped = track(conversation.frames(wrapping.wrap), {}, wrapping.link);
      EXPECT_THAT(wrapped.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
      EXPECT_EQ(wrapped.flow.client().address, plain.flow.client().address);
      EXPECT_EQ(wrapped.flow.packets(), 9);
      EXPECT_EQ(wrapped.flow.tunnel, wrapping.tunnel);
    }
  }
}

TEST(Parser, TakesSizesFromHeadersWhenTheCaptureIsCut) {
  Frames frames = fetch(Conversation::tcp()).frames();
  for (TestFrame& frame : frames) {
    frame.cut = frame.bytes.size() - 54;
    frame.bytes.resize(54);
  }
  EXPECT_THAT(track(frames).packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
}

TEST(Parser, TakesTheSizeFromTheFrameWhenOffloadLeftTheLengthZero) {
  const Bytes frame = Conversation::tcp().client(9000).frames()[0].bytes;
  EXPECT_EQ(parsed(with(frame, 16, {0, 0})).packet.payload_size, 9000);
}

TEST(Parser, StepsOverIpOptionsAndExtensionHeaders) {
  const Bytes datagram = udp(7, 53, Bytes(30));
  const Bytes hop_by_hop = join({{60, 0}, Bytes(6)});
  const Bytes destination_options = join({{17, 1}, Bytes(14)});
  for (const Bytes& frame : {with(over_ipv4(17, join({Bytes(8, 1), datagram})), 14, {0x47}),
                             over_ipv6(0, join({hop_by_hop, destination_options, datagram}))}) {
    const auto [skip, packet] = parsed(frame);
    ASSERT_EQ(skip, std::nullopt);
    EXPECT_THAT(packet.key.ports, ElementsAre(7, 53));
    EXPECT_EQ(packet.payload_size, 30);
  }
}

TEST(Parser, ReadsPortsAndTheWholeSizeFromAFirstFragmentOnly) {
  Bytes start = udp(7, 53, Bytes(3000));
  start.resize(1480);
  EXPECT_EQ(parsed(with(over_ipv4(17, start), 20, {0x20, 0})).packet.payload_size, 3000);
  EXPECT_EQ(parsed(over_ipv6(44, join({{17, 0, 0, 1}, be32(5), start}))).packet.payload_size, 3000);
  EXPECT_EQ(parsed(with(over_ipv4(17, start), 20, {0, 185})).skip, Skip::kLaterFragment);
  EXPECT_EQ(parsed(over_ipv6(44, join({{17, 0, 5, 0}, be32(5), start}))).skip,
            Skip::kLaterFragment);
}

TEST(Parser, KeepsVxlanNetworksApart) {
  const auto in_network = [](std::uint32_t network) {
    return fetch(Conversation::tcp()).frames([=](const Bytes& packet, Direction) {
      return in_vxlan(packet, network);
    });
  };
  EXPECT_THAT(Tracker().feed(merge({in_network(1), in_network(2)})).finish(), SizeIs(2));
}

TEST(Parser, IsNotMisledByAClientThatDrewATunnelsPort) {
  // This answer's transaction id is what a VXLAN header starts with.
  const Bytes answer = join({{0x08, 0x00, 0x81, 0x80, 0, 1, 0, 1}, Bytes(60, 'a')});
  const auto flow = track(
      Conversation::udp().from("10.0.0.1", 4789).to("10.0.0.2", 53).client(30).server(answer));
  EXPECT_THAT(flow.packet_sizes(), ElementsAre(30, -68));
  EXPECT_EQ(flow.flow.tunnel, Tunnel::kNone);
}

TEST(Parser, SaysWhyAFrameBelongsToNoFlow) {
  Bytes many_tags;
  for (int i = 0; i < kMaxHeaders; ++i) many_tags = join({many_tags, be16(0x8100), be16(1)});
  EXPECT_EQ(parsed(ethernet(join({be16(0x0806), Bytes(28)}))).skip, Skip::kNotIp);
  EXPECT_EQ(parsed(over_ipv4(1, Bytes(8))).skip, Skip::kOtherProtocol);
  EXPECT_EQ(parsed(in_vxlan(ip("10.0.0.1", "10.0.0.2", 1, Bytes(8)), 5)).skip,
            Skip::kOtherProtocol);
  EXPECT_EQ(parsed(over_ipv4(6, Bytes(19))).skip, Skip::kTruncated);
  EXPECT_EQ(parsed(over_ipv4(6, Bytes(20))).skip, Skip::kMalformed);
  EXPECT_EQ(parsed(ethernet(join({many_tags, Bytes(60)}))).skip, Skip::kTooDeep);
}

// All that the parser says of a frame, with offsets as they would be without `tag_length` bytes.
std::vector<std::int64_t> values_of(const Parsed& result, int tag_length = 0) {
  const auto& [skip, p] = result;
  if (skip) return {-1, static_cast<std::int64_t>(*skip)};
  return {static_cast<std::int64_t>(p.key.hash(0)),
          p.payload_size,
          p.seq,
          p.ack,
          p.datagram,
          p.ip_id,
          p.checksum,
          p.outer_ip_offset - tag_length,
          p.ip_offset - tag_length,
          p.transport_offset - tag_length,
          p.payload_offset - tag_length,
          p.mtu,
          p.flags.bits,
          p.window_scale,
          p.sender,
          static_cast<std::int64_t>(p.tunnel),
          p.fragmented,
          p.visible_to_rss};
}

// Whether the frame is skipped or not, what follows it in memory must not matter. Says whether it
// belongs to a flow.
bool check_within_frame(const Bytes& bytes, Link link) {
  const Parsed alone = parsed(Bytes(bytes.begin(), bytes.end()), link);  // for AddressSanitizer
  for (const std::uint8_t filler : {0x00, 0xff}) {
    const Bytes longer = join({bytes, Bytes(64, filler)});
    Parsed followed{};
    followed.skip =
        parse({.bytes = std::span(longer).first(bytes.size()), .link = link}, followed.packet);
    RC_ASSERT(values_of(followed) == values_of(alone));
  }
  if (alone.skip) return false;
  const Packet& packet = alone.packet;
  RC_ASSERT(packet.outer_ip_offset <= packet.ip_offset);
  RC_ASSERT(packet.ip_offset + std::size_t{28} <= bytes.size());
  RC_ASSERT(packet.payload_size <= std::max<std::size_t>(UINT16_MAX, bytes.size()));
  RC_ASSERT(std::pair(packet.key.addresses[0].bytes, packet.key.ports[0]) <=
            std::pair(packet.key.addresses[1].bytes, packet.key.ports[1]));
  return true;
}

RC_GTEST_PROP(Parser, StaysWithinAFrameOfAnyBytes, (const Bytes& bytes)) {
  for (const Wrapping& wrapping : all_wrappings()) {
    const auto check = [&](const Bytes& packet) {
      return check_within_frame(wrapping.wrap(packet, Direction::kToServer), wrapping.link);
    };
    check_within_frame(bytes, wrapping.link);
    for (const std::uint8_t version : {0x45, 0x60}) check(join({{version}, bytes}));
    RC_ASSERT(check(ip("10.0.0.1", "10.0.0.2", 17, udp(7, 53, bytes))));
  }
}

RC_GTEST_PROP(Parser, StaysWithinADamagedFrameCutAnywhere, (const Bytes& noise)) {
  for (const Wrapping& wrapping : all_wrappings()) {
    Bytes frame = Conversation::tcp().syn().frames(wrapping.wrap)[0].bytes;
    RC_ASSERT(check_within_frame(frame, wrapping.link));
    for (std::size_t i = 1; i < std::min<std::size_t>(noise.size(), 6); i += 2)
      frame[noise[i - 1] % frame.size()] = noise[i];
    for (; !frame.empty(); frame.pop_back()) check_within_frame(frame, wrapping.link);
  }
}

// Plain frames take a short way through the parser, which a VLAN tag rules out.
RC_GTEST_PROP(Parser, ReadsAPlainFrameAsItDoesATaggedOne,
              (bool tcp, bool ipv6, const Bytes& noise)) {
  auto conversation = tcp ? Conversation::tcp() : Conversation::udp();
  if (ipv6) conversation.from("2001:db8::2", 40000).to("2001:db8::1", 443);
  Bytes frame = (tcp ? conversation.syn() : conversation.client(9)).frames()[0].bytes;
  for (std::size_t i = 1; i < std::min<std::size_t>(noise.size(), 6); i += 2)
    frame[14 + noise[i - 1] % (frame.size() - 14)] = noise[i];
  for (; frame.size() > 14; frame.pop_back()) {
    Bytes tagged = frame;
    tagged.insert(tagged.begin() + 12, {0x81, 0, 0, 7});
    RC_ASSERT(values_of(parsed(frame)) == values_of(parsed(tagged), 4));
  }
}

}  // namespace
}  // namespace flowsieve::test
