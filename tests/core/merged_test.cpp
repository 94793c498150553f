// Frames that a host's offloads merged must give what the wire gave.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/core/wrappings.h"
#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using testing::ElementsAre;

auto summary_of(const TrackedFlow& tracked) {
  const Flow& flow = tracked.flow;
  return std::tuple{tracked.packet_sizes(),     tracked.data_sizes(),
                    tracked.packets_at_verdict, flow.to_server().packets,
                    flow.to_client().packets,   flow.to_server().bytes,
                    flow.to_client().bytes,     tracked.end};
}

RC_GTEST_PROP(MergedFrames, GiveTheWindowsAndCountsOfTheWire, (bool ipv6)) {
  const auto mss = *rc::gen::element<std::size_t>(536, 1220, 1380, 1440, 8940);
  const auto wrappings = all_wrappings();
  const Wrapping& wrapping = wrappings[*rc::gen::inRange<std::size_t>(0, wrappings.size())];
  RC_PRE(wrapping.name != "Trailer");  // a merged frame has none
  auto wire = Conversation::tcp();
  if (ipv6) wire.from("2001:db8::2", 40000).to("2001:db8::1", 443);
  auto host = wire.mss(mss).handshake();
  for (int turn = *rc::gen::inRange(1, 8); turn > 0; --turn) {
    const auto send = [&, from_client = *rc::gen::arbitrary<bool>()](auto& flow, std::size_t size) {
      from_client ? flow.client(size) : flow.server(size);
    };
    const auto size = *rc::gen::oneOf(rc::gen::inRange<std::size_t>(1, mss),
                                      rc::gen::inRange<std::size_t>(1461, 60'000));
    // Other sizes may be cut either way.
    RC_PRE(size % (ipv6 ? 1440 : 1460) != 0);
    RC_PRE(size < mss || size % mss == 0 || size % (size / mss + 1) != 0);
    send(host, size);
    for (std::size_t sent = 0; sent < size; sent += mss) send(wire, std::min(mss, size - sent));
  }
  const auto seen = [&](Conversation& flow) {
    return summary_of(track(flow.close().frames(wrapping.wrap), kSixData, wrapping.link));
  };
  RC_ASSERT(seen(host) == seen(wire));
}

TEST(MergedFrames, AreCutToTheSmallerOfTheTwoOffers) {
  auto flow = Conversation::tcp().mss(1460).syn().mss(1400).syn_ack().client(2000).server(3000);
  EXPECT_THAT(track(flow, kSixData).data_sizes(), ElementsAre(1400, 600, -1400, -1400, -200));
}

TEST(MergedFrames, AreCutToAnotherLikelySizeWhereThatComesOutEven) {
  auto flow = Conversation::tcp().mss(1440).handshake().client(2UL * 1460).server(3UL * 1400);
  EXPECT_THAT(track(flow, kSixData).data_sizes(), ElementsAre(1460, 1460, -1400, -1400, -1400));
}

TEST(MergedFrames, AreCutAlikeInACaptureOfHeaders) {
  Frames frames = Conversation::tcp().handshake().client(9).server(3000).frames();
  for (TestFrame& frame : frames) {
    frame.cut = frame.bytes.size() - 54;
    frame.bytes.resize(54);
  }
  EXPECT_THAT(track(frames, kSixData).data_sizes(), ElementsAre(9, -1460, -1460, -80));
}

TEST(MergedFrames, AreNotSuspectedInJumboFramesOrInAFrameThatFitsEthernet) {
  EXPECT_EQ(track(Conversation::tcp().mss(8960).handshake().server(8960)).flow.packets(), 4);
  EXPECT_EQ(track(Conversation::tcp().mss(536).handshake().server(1460)).flow.packets(), 4);
  EXPECT_EQ(track(Conversation::tcp().server(8960)).flow.packets(), 1);
  EXPECT_EQ(track(Conversation::udp().client(8000)).flow.packets(), 1);
}

TEST(MergedFrames, AreCountedMidStreamWhereThereIsNoDoubt) {
  EXPECT_EQ(track(Conversation::tcp().server(3UL * 1460)).flow.packets(), 3);
  EXPECT_EQ(track(Conversation::tcp().server(20'000)).flow.packets(), 14);
}

TEST(MergedFrames, OfUdpAreCutAsThePortSays) {
  Tracker tracker(kSixData);
  tracker.segment_size = 400;
  const TrackedFlow flow = tracker.feed(Conversation::udp().client(900).client(800)).finish().at(0);
  EXPECT_THAT(flow.data_sizes(), ElementsAre(400, 400, 100, 400, 400));
  EXPECT_EQ(flow.flow.bytes(), 1700 + 5 * 42);
}

}  // namespace
}  // namespace flowsieve::test
