// Floods of every kind, against a table and a pool that they fill many times over.
#include <gmock/gmock.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;

constexpr int kRealSize = 200;
constexpr std::uint32_t kCapacity = 2048;

Conversation datagrams(int count, bool answered) {
  auto flow = Conversation::udp();
  for (int i = 0; i < count; ++i) answered && i % 2 == 1 ? flow.server(20) : flow.client(20);
  return flow;
}

Conversation connection(int segments, std::size_t size = 20) {
  auto flow = Conversation::tcp().handshake();
  for (int i = 0; i < segments; ++i) i % 2 == 1 ? flow.server(size) : flow.client(size);
  return flow;
}

const std::map<std::string, Conversation>& floods() {
  static const std::map<std::string, Conversation> all{
      {"Syns", Conversation::tcp().syn()},
      {"Acks", Conversation::tcp().client(0)},
      {"SilentConnections", connection(0)},
      {"IdleConnections", connection(6)},
      {"Datagrams", datagrams(1, false)},
      {"PendingExchanges", datagrams(4, true)},
      {"JudgedDatagrams", datagrams(6, false)},
      {"LongExchanges", datagrams(20, true)}};
  return all;
}

class InAFlood : public testing::TestWithParam<std::string> {
 protected:
  void send(TestFrame frame) {
    frame.time = now += 5us;
    tracker.feed(Frames{frame});
  }

  // A twentieth of the pool.
  void flood() {
    for (std::uint32_t flows = 0; flows < kCapacity / 4 / 20; ++flows) {
      const Bytes client = be32(++source);
      for (TestFrame frame : flood_frames) {
        const bool from_client = frame.bytes[26] == 192;
        std::ranges::copy(client, frame.bytes.begin() + (from_client ? 26 : 30));
        send(frame);
      }
    }
  }

  Tracker tracker{kSixData, {.flows = kCapacity, .openings = kCapacity / 4}};
  Frames flood_frames = floods().at(GetParam()).frames();
  Time now = kEpoch;
  std::uint32_t source = 0x0b00'0000;
};

TEST_P(InAFlood, NewFlowsAreNamedAndActiveOnesStay) {
  constexpr std::uint16_t kNewFlows = 100;
  constexpr std::uint16_t kActiveFlows = 50;
  const auto real_flow = [](std::uint16_t port) {
    auto flow = port % 2 == 0 ? Conversation::udp() : Conversation::tcp();
    flow.from("192.0.2.1", port);
    if (port % 2 == 1) flow.handshake();
    for (int i = 0; i < 3; ++i) flow.client(kRealSize).server(kRealSize);
    return flow.frames();
  };
  Frames signs_of_life;
  for (std::uint16_t port = 1; port <= kActiveFlows; ++port) {
    for (const TestFrame& frame : real_flow(port)) send(frame);
    signs_of_life.push_back(real_flow(port).back());
  }
  for (std::uint16_t port = 1000; port < 1000 + kNewFlows; ++port) {
    for (const TestFrame& frame : real_flow(port)) {
      send(frame);
      flood();
    }
    for (const TestFrame& frame : signs_of_life) send(frame);
  }

  std::set<int> named;
  int active = 0;
  for (const TrackedFlow& tracked : tracker.flows()) {
    if (tracked.class_number() != kRealSize) continue;
    const std::uint16_t port = tracked.flow.client().port;
    if (port >= 1000) named.insert(port);
    active += port <= kActiveFlows && !tracked.end;
  }
  EXPECT_GT(source - 0x0b00'0000, 9 * kCapacity);
  EXPECT_GE(named.size(), 0.95 * kNewFlows);
  EXPECT_EQ(active, kActiveFlows);
}

INSTANTIATE_TEST_SUITE_P(Of, InAFlood,
                         testing::Values("Syns", "Acks", "SilentConnections", "IdleConnections",
                                         "Datagrams", "PendingExchanges", "JudgedDatagrams",
                                         "LongExchanges"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace flowsieve::test
