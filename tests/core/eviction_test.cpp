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
  for (int i = 0; i < count; ++i) answered&& i % 2 == 1 ? flow.server(20) : flow.client(20);
  return flow;
}

Conversation connection(int segments, std::size_t size = 20) {
  auto flow = Conversation::tcp().handshake();
  for (int i = 0; i < segments; ++i) i % 2 == 1 ? flow.server(size) : flow.client(size);
  return flow;
}

// Its flows take turns among these shapes.
std::vector<Frames> flood_of(const std::string& kind) {
  const std::map<std::string, std::vector<Conversation>> all{
      {"Syns", {Conversation::tcp().syn()}},
      {"Acks", {Conversation::tcp().client(0)}},
      {"SilentConnections", {connection(0)}},
      {"IdleConnections", {connection(6)}},
      {"Datagrams", {datagrams(1, false)}},
      {"PendingExchanges", {datagrams(4, true)}},
      {"JudgedDatagrams", {datagrams(6, false)}},
      {"LongExchanges", {datagrams(20, true)}},
      {"ConnectionsBetweenLooks", {connection(8)}},
      {"TwoShapes", {Conversation::tcp().syn(), datagrams(2, true)}},
      {"ManyShapes",
       {Conversation::tcp().syn(), connection(0), connection(1), connection(2), connection(3),
        datagrams(1, true), datagrams(2, true), datagrams(3, true), datagrams(4, true),
        datagrams(5, true)}}};
  std::vector<Frames> shapes;
  for (const Conversation& shape : all.at(kind)) shapes.push_back(shape.frames());
  return shapes;
}

class InAFlood : public testing::TestWithParam<std::string> {
 protected:
  void send(TestFrame frame) {
    frame.time = now += 5us;
    tracker.feed(Frames{frame});
  }

  void add_flood_flow(Frames& frames, Time time) {
    const Bytes client = be32(++source);
    for (TestFrame frame : shapes[source % shapes.size()]) {
      const bool from_client = frame.bytes[26] == 192;
      std::ranges::copy(client, frame.bytes.begin() + (from_client ? 26 : 30));
      frame.time = time;
      frames.push_back(std::move(frame));
    }
  }

  // A quarter of the pool.
  void flood() {
    Frames frames;
    for (std::uint32_t flows = 0; flows < kCapacity / 4 / 4; ++flows) add_flood_flow(frames, now);
    for (const TestFrame& frame : frames) send(frame);
  }

  Tracker tracker{kSixData, {.flows = kCapacity, .openings = kCapacity / 4}};
  std::vector<Frames> shapes = flood_of(GetParam());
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
      for (const TestFrame& sign : signs_of_life) send(sign);
    }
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

using WithLaterLooks = InAFlood;

// The flood turns the pool over once in every eight packets of a real flow.
TEST_P(WithLaterLooks, ConnectionsAndCallsAreNamed) {
  constexpr std::uint16_t kFlows = 10;
  const LookingClassifier classifier;
  Tracker looking({}, {.flows = 256, .openings = 64});
  looking.pipeline().use(&classifier);
  std::vector<Frames> parts;
  for (std::uint16_t port = 1; port <= kFlows; ++port) {
    auto flow = port % 2 == 0 ? Conversation::udp() : Conversation::tcp();
    flow.from("192.0.2.1", port).wait(port * 400ms);
    if (port % 2 == 1) flow.handshake();
    for (int i = 0; i < 16; ++i) flow.client(i == 4 && port % 2 == 1 ? kRealSize : 90).server(90);
    parts.push_back(flow.frames());
  }
  for (const TestFrame& frame : merge(parts)) {
    Frames burst{frame};
    for (int flows = 0; flows < 8; ++flows) add_flood_flow(burst, frame.time + flows * 100us);
    looking.feed(burst);
  }
  const auto is_named = [](const TrackedFlow& tracked) {
    const int port = tracked.flow.client().port;
    return port <= kFlows &&
           tracked.class_number() == (port % 2 == 0 ? LookingClassifier::kCall : kRealSize);
  };
  EXPECT_GT(source - 0x0b00'0000, 9 * 256);
  EXPECT_EQ(std::ranges::count_if(looking.flows(), is_named), kFlows);
}

INSTANTIATE_TEST_SUITE_P(InAFloodOf, WithLaterLooks,
                         testing::Values("Syns", "Datagrams", "JudgedDatagrams", "LongExchanges",
                                         "ConnectionsBetweenLooks", "ManyShapes"),
                         [](const auto& kind) { return kind.param; });

using SlowFlow = InAFlood;

TEST_P(SlowFlow, ThatHasComeFurtherOutlastsSeveralTurnsOfThePool) {
  const Frames frames = connection(6, kRealSize).frames();
  for (const TestFrame& frame : frames) {
    send(frame);
    for (int quarter = 0; quarter < 12 && &frame >= &frames[2]; ++quarter) flood();
  }
  EXPECT_THAT(tracker.flows(),
              testing::Contains(testing::Property(&TrackedFlow::class_number, kRealSize)));
}

INSTANTIATE_TEST_SUITE_P(InAFloodOf, SlowFlow, testing::Values("Syns", "Datagrams"),
                         [](const auto& kind) { return kind.param; });

INSTANTIATE_TEST_SUITE_P(Of, InAFlood,
                         testing::Values("Syns", "Acks", "SilentConnections", "IdleConnections",
                                         "Datagrams", "PendingExchanges", "JudgedDatagrams",
                                         "LongExchanges", "TwoShapes", "ManyShapes"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace flowsieve::test
