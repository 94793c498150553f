#include <gmock/gmock.h>

#include "cli/labels/labelled_flows.h"
#include "tests/support/conversation.h"

namespace flowsieve::test {
namespace {

Bytes payload_of(std::string_view text) { return {text.begin(), text.end()}; }

Bytes client_hello(std::size_t padding) {
  const Bytes body = join({be16(0x0303),
                           Bytes(32, 7),
                           {0, 0, 2, 0x13, 1, 1, 0},
                           be16(padding + 4),
                           be16(21),
                           be16(padding),
                           Bytes(padding, 0)});
  return join({{0x16, 3, 1}, be16(body.size() + 4), {1, 0}, be16(body.size()), body});
}

Bytes dns_query() {
  return join({be16(7),
               be16(0x0100),
               be16(1),
               Bytes(6, 0),
               {7},
               payload_of("example"),
               {3},
               payload_of("org"),
               {0},
               be16(1),
               be16(1)});
}

Conversation tcp_to(std::uint16_t port) {
  return Conversation::tcp().to("198.51.100.7", port).handshake();
}

Conversation udp_to(std::uint16_t port) { return Conversation::udp().to("198.51.100.7", port); }

Conversation http_to(std::uint16_t port) {
  return tcp_to(port)
      .client(payload_of("GET /a/long/path/to/a/page HTTP/1.1\r\nHost: example.org\r\n\r\n"))
      .server(payload_of("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"));
}

class DpiLabels : public testing::Test {
 protected:
  std::string label_of(const Frames& frames, std::size_t snap_length = SIZE_MAX) {
    std::string label = "no flow";
    LabellingSink sink(labeller.get(),
                       [&](FlowSlot /*slot*/, const LabelledFlow& flow) { label = flow.label; });
    Pipeline pipeline(replay_options(), sink);
    FlowSlot slot = 0;
    for (const TestFrame& sent : frames) {
      const Frame frame{std::span(sent.bytes).first(std::min(snap_length, sent.bytes.size())),
                        sent.time, Instant{sent.time - kEpoch},
                        static_cast<std::uint32_t>(sent.bytes.size())};
      const Outcome& outcome = pipeline.process({&frame, 1}).front();
      labeller->see(frame, outcome, {});
      slot = outcome.slot;
    }
    pipeline.end_flow(slot, EndReason::kShutdown);
    return label;
  }

  std::unique_ptr<Labeller> labeller = dpi_labeller();
};

TEST_F(DpiLabels, CallsARequestHttpWhateverItsMethod) {
  const auto label_of_request = [&](const std::string& line) {
    return label_of(tcp_to(8081).client(payload_of(line + "\r\nDepth: 1\r\n\r\n")).frames());
  };
  EXPECT_EQ(label_of_request("MKCOL /files/new/ HTTP/1.1"), "http");
  EXPECT_EQ(label_of_request("we talked about HTTP/1.1"), "unknown");
}

TEST_F(DpiLabels, AreRightWhereTheBytesThatWereKeptSuffice) {
  for (const std::size_t snap_length : {68, 96, 128, 256, 512, 1514}) {
    SCOPED_TRACE(snap_length);
    EXPECT_EQ(label_of(tcp_to(443).client(client_hello(1800)).frames(), snap_length), "tls");
    EXPECT_EQ(label_of(http_to(80).frames(), snap_length), "http");
    EXPECT_EQ(label_of(udp_to(53).client(dns_query()).frames(), snap_length), "dns");
  }
  EXPECT_EQ(labeller->losses().describe(), "");
}

TEST_F(DpiLabels, AreAbsentWhereTheyDoNot) {
  for (const std::size_t snap_length : {54, 56})
    EXPECT_EQ(label_of(tcp_to(443).client(client_hello(300)).server(900).frames(), snap_length),
              "");
  EXPECT_EQ(label_of(udp_to(9000).client(300).server(300).frames(), 128), "");
  const Conversation rtsp = tcp_to(8554)
                                .client(payload_of("OPTIONS rtsp://a/ RTSP/1.0\r\nCSeq: 1\r\n\r\n"))
                                .server(payload_of("RTSP/1.0 200 OK\r\nCSeq: 1\r\n\r\n"));
  EXPECT_THAT(label_of(rtsp.frames(), 68), testing::AnyOf("", "rtsp"));
  EXPECT_THAT(labeller->losses().describe(), testing::HasSubstr("cut short by a snap length"));
}

TEST_F(DpiLabels, StayUnknownWhereOnlyTheTailOfAMergedFrameWasCut) {
  EXPECT_EQ(label_of(tcp_to(9000).client(100).server(9000).frames(), 2048), "unknown");
}

TEST_F(DpiLabels, DoNotNeedAnIpLength) {
  Frames frames = tcp_to(443).client(client_hello(3000)).frames();
  frames.back().bytes[16] = frames.back().bytes[17] = 0;
  EXPECT_EQ(label_of(frames), "tls");
}

TEST_F(DpiLabels, AreAbsentWherePayloadIsInOtherFragmentsOrWasMissed) {
  Frames frames = udp_to(9000).client(300).frames();
  frames[0].bytes[20] = 0x20;  // more fragments
  frames[0].bytes[38] = 0x10;  // of a longer datagram
  EXPECT_EQ(label_of(frames), "");
  EXPECT_EQ(label_of(tcp_to(443).client(client_hello(300)).client(200).lose(3).frames()), "");
  EXPECT_EQ(labeller->losses().incomplete, 2);
}

TEST_F(DpiLabels, AreNoGuessFromAPort) {
  for (const std::uint16_t port : {20, 53, 123, 1719, 3478, 3544, 4789, 5001, 5353, 5355, 19302}) {
    SCOPED_TRACE(port);
    for (const std::uint8_t byte : {0x23, 0x63}) {
      const Bytes noise(101, byte);
      EXPECT_EQ(label_of(udp_to(port).client(noise).server(noise).frames()), "unknown");
      EXPECT_EQ(label_of(tcp_to(port).client(noise).server(noise).frames()), "unknown");
    }
  }
}

TEST_F(DpiLabels, AreNoGuessFromAnAddress) {
  for (const char* address : {"178.77.120.5", "194.132.196.1"}) {  // TeamViewer's and Spotify's
    const Conversation flow =
        Conversation::tcp().to(address, 9000).handshake().client(77).server(78);
    EXPECT_EQ(label_of(flow.frames()), "unknown");
  }
}

TEST_F(DpiLabels, FollowThePayloadOnThePortOfAnotherProtocol) {
  for (const std::uint16_t port : {21, 53, 548, 5001, 10000}) {
    EXPECT_EQ(label_of(http_to(port).frames()), "http") << port;
    EXPECT_EQ(label_of(tcp_to(port).client(client_hello(300)).frames()), "tls") << port;
  }
}

TEST_F(DpiLabels, NameOneStunMessageOnAnyPort) {
  const Bytes request = join({be16(1), be16(0), be32(0x2112a442), Bytes(12, 9)});
  for (const std::uint16_t port : {3478, 9000})
    EXPECT_EQ(label_of(udp_to(port).client(request).frames()), "stun");
}

Bytes stun_message(std::uint16_t kind, const Bytes& attributes = {}) {
  return join({be16(kind), be16(attributes.size()), be32(0x2112a442), Bytes(12, 9), attributes});
}

Bytes rtp_packet(std::size_t sequence) {
  return join({{0x90, 111}, be16(sequence), be32(960 * sequence), be32(77), Bytes(60, 0xa5)});
}

// Forty checks of connectivity, and then twenty datagrams.
Frames after_stun(const std::function<Bytes(std::size_t number)>& payload) {
  Conversation flow = udp_to(3478);
  for (int i = 0; i < 20; ++i) flow.client(stun_message(0x0001)).server(stun_message(0x0101));
  for (std::size_t number = 0; number < 20; ++number) flow.client(payload(number));
  return flow.frames();
}

TEST_F(DpiLabels, NameTheMediaOfACallInAnyWrapping) {
  const Bytes peer = join({be16(0x0012), be16(8), Bytes(8, 1)});
  const std::vector<std::function<Bytes(const Bytes&)>> wrappings{
      [](const Bytes& rtp) { return rtp; },
      [](const Bytes& rtp) { return join({be16(0x4001), be16(rtp.size()), rtp}); },
      [&](const Bytes& rtp) {
        return stun_message(0x0016, join({peer, be16(0x0013), be16(rtp.size()), rtp}));
      },
      [](const Bytes& rtp) { return join({{5}, Bytes(7), {15}, Bytes(18), rtp}); }};
  for (const auto& wrap : wrappings) {
    const Frames call = after_stun([&](std::size_t number) { return wrap(rtp_packet(number)); });
    EXPECT_EQ(label_of(call), "rtp");
    EXPECT_EQ(label_of(call, 42 + kSampledDatagramBytes), "rtp");
  }
}

TEST_F(DpiLabels, AreStunWithoutMediaAndAbsentWhereThatCannotBeTold) {
  EXPECT_EQ(label_of(after_stun([](std::size_t /*number*/) { return stun_message(0x0001); })),
            "stun");
  EXPECT_EQ(label_of(after_stun([](std::size_t number) { return rtp_packet(1000 * number); })), "");
  EXPECT_EQ(label_of(after_stun(rtp_packet), 50), "");
  EXPECT_THAT(labeller->losses().describe(), testing::HasSubstr("2 may be calls"));
}

}  // namespace
}  // namespace flowsieve::test
