#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

// Packets 0 to 2 are the handshake.
Conversation tls_session() {
  return Conversation::tcp()
      .handshake()
      .client(517)
      .server(0)
      .server(1400)
      .server(900)
      .client(0)
      .client(80)
      .client(92)
      .server(250)
      .server(31)
      .client(0)
      .close();
}

TEST(Window, HoldsTheFirstPacketsWithTheirKindsAndDirections) {
  const auto flow = track(tls_session());
  EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
  EXPECT_EQ(flow.packets.kinds[1], PacketKind::kSyn);
  EXPECT_EQ(flow.packets.kinds[4], PacketKind::kAck);
  EXPECT_EQ(flow.packets.directions[4], Direction::kToClient);
  EXPECT_EQ(flow.packets.window_scale, 7);
  EXPECT_EQ(flow.packets_at_verdict, 6);
}

TEST(Window, OfDataLeavesOutBarePackets) {
  const auto flow = track(tls_session(), kSixData);
  EXPECT_THAT(flow.data_sizes(), ElementsAre(517, -1400, -900, 80, 92, -250));
  EXPECT_EQ(flow.packets_at_verdict, 11);
}

TEST(Window, IgnoresRetransmissions) {
  const auto flow = track(Conversation::tcp().handshake().client(517).repeat_last().server(1400));
  EXPECT_THAT(flow.data_sizes(), ElementsAre(517, -1400));
  EXPECT_EQ(flow.flow.packets(), 6);
}

TEST(Window, IgnoresRepeatedHandshakesAndAcks) {
  const auto flow = track(Conversation::tcp()
                              .syn()
                              .repeat_last()
                              .syn_ack()
                              .repeat_last()
                              .client(0)
                              .client(0)
                              .client(517)
                              .server(0)
                              .server(0)
                              .server(1400));
  EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
}

TEST(Window, InfersAMissingHalfOfTheHandshake) {
  for (const std::size_t lost : {0, 1}) {
    const auto flow = track(tls_session().lose(lost));
    EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
    EXPECT_EQ(flow.flow.client().port, 40000);
  }
}

TEST(Window, IsTheSameWhenTheSynAckIsStoredFirst) {
  EXPECT_EQ(track(tls_session().swap(0, 1)).packets, track(tls_session()).packets);
}

TEST(Window, WaitsForASegmentThatWasOvertaken) {
  const auto flow = track(tls_session().swap(5, 6));
  EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
  EXPECT_EQ(flow.packets_at_verdict, 7);
}

TEST(Window, StopsWaitingForASegmentThatTheCaptureLost) {
  auto download = Conversation::tcp().handshake().client(100);
  for (int i = 0; i < 40; ++i) download.server(1000);
  const auto flow = track(download.lose(4));
  EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 100, -1000, -1000));
  EXPECT_LT(flow.packets_at_verdict, 30);
}

TEST(Window, HoldsTheWholeSizeOfAFragmentedSegment) {
  const auto first_fragment = [](Bytes packet, Direction) {
    if (packet.size() > 300) {
      packet.resize(300);
      std::ranges::copy(join({be16(300), be16(7), be16(0x2000)}), packet.begin() + 2);
    }
    return in_ethernet(packet);
  };
  for (const WindowSpec window : {WindowSpec{}, kSixData}) {
    const auto flow = track(tls_session().frames(first_fragment), window);
    EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 517, 0, -1400));
    if (window == kSixData) {
      EXPECT_THAT(flow.data_sizes(), ElementsAre(517, -1400, -900, 80, 92, -250));
    }
  }
}

TEST(Window, OfDataClosesAtItsDeadline) {
  const auto chat =
      Conversation::tcp().handshake().wait(60s - 1s).client(70).server(300).wait(11s).client(9);
  const auto flow = track(chat, kSixData);
  EXPECT_THAT(flow.data_sizes(), ElementsAre(70, -300));
  EXPECT_EQ(flow.packets_at_verdict, 5);
}

TEST(Window, CountsEqualDatagramsButNotTheirMirrorCopies) {
  auto voice = Conversation::udp().from("2001:db8::1", 5004).to("2001:db8::2", 5004);
  voice.client(172).client(172).server(172);
  EXPECT_THAT(track(voice).packet_sizes(), ElementsAre(172, 172, -172));
  EXPECT_THAT(track(voice.mirrored()).packet_sizes(), ElementsAre(172, 172, -172));
}

TEST(Window, CountsBackToBackDatagramsWhoseChecksumWasLeftToTheNic) {
  const Bytes pseudo_header =
      join({address_bytes("2001:db8::1"), address_bytes("2001:db8::2"), be16(17), be16(1208)});
  Bytes datagram = udp(50000, 443, Bytes(1200));
  std::ranges::copy(be16(0xffffU - internet_checksum(pseudo_header)), datagram.begin() + 6);
  const TestFrame frame{in_ethernet(ip("2001:db8::1", "2001:db8::2", 17, datagram)), kEpoch};
  EXPECT_THAT(track(Frames{frame, frame}).packet_sizes(), ElementsAre(1200, 1200));
}

TEST(Window, CountsBackToBackDatagramsWithNoChecksumAndNoIpId) {
  const TestFrame frame{in_ethernet(ip("192.0.2.1", "192.0.2.2", 17, udp(1, 2, Bytes(160)))),
                        kEpoch};
  EXPECT_THAT(track(Frames{frame, frame}).packet_sizes(), ElementsAre(160, 160));
}

// Data segments are packets 3 onwards.
Conversation exchange_of(const Sizes& sizes, std::uint32_t client_isn, std::uint32_t server_isn) {
  auto conversation = Conversation::tcp().sequence_numbers(client_isn, server_isn).handshake();
  for (const int size : sizes) size > 0 ? conversation.client(size) : conversation.server(-size);
  return conversation;
}

RC_GTEST_PROP(Window, SurvivesWrapRepeatsMirroringAndASwap, (bool mirrored, bool of_data)) {
  const auto size = rc::gen::distinctFrom(rc::gen::inRange(-1460, 1461), 0);
  const auto sizes = *rc::gen::container<Sizes>(9, size);
  const auto near_wrap =
      rc::gen::map(rc::gen::inRange(0U, 3000U), [](unsigned back) { return 0U - back; });
  const WindowSpec window = of_data ? kSixData : WindowSpec{};

  auto troubled = exchange_of(sizes, *near_wrap, *near_wrap);
  const auto place = rc::gen::resize(100, rc::gen::inRange<std::size_t>(3, 11));
  const std::size_t first = *place;
  troubled.swap(first, first + 1).repeat(*place).swap(12, *place + 1);
  if (mirrored) troubled.mirrored();

  const auto clean = track(exchange_of(sizes, 1, 1), window);
  const auto seen = track(troubled, window);
  RC_ASSERT((of_data ? seen.data : seen.packets) == (of_data ? clean.data : clean.packets));
}

}  // namespace
}  // namespace flowsieve::test
