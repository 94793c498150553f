#include <set>
#include <tuple>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Property;
using testing::SizeIs;

Conversation request_of(std::size_t size) {
  return Conversation::tcp().handshake().client(size).server(0).server(1000);
}

auto has_class(int number) { return Property(&TrackedFlow::class_number, number); }

TEST(Pipeline, CountsEachDirectionsPacketsAndBytes) {
  const Flow flow = track(Conversation::udp().client(30).server(100).server(200)).flow;
  EXPECT_EQ(flow.to_server().packets, 1);
  EXPECT_EQ(flow.to_server().bytes, 42 + 30);
  EXPECT_EQ(flow.to_client().packets, 2);
  EXPECT_EQ(flow.to_client().bytes, 42 + 100 + 42 + 200);
  EXPECT_EQ(flow.last - flow.start, 20ms);
}

TEST(Pipeline, JudgesAShortFlowWhenItCloses) {
  Tracker tracker(kSixData);
  EXPECT_THAT(tracker.feed(request_of(80).close()).flows(), ElementsAre(has_class(80)));
}

TEST(Pipeline, JudgesAnIdleFlowAtItsTimeout) {
  Tracker tracker;
  tracker.feed(Conversation::udp().client(30).server(100));
  EXPECT_THAT(tracker.expire_at(kEpoch + 59s).flows(), SizeIs(0));
  ASSERT_THAT(tracker.expire_at(kEpoch + 61s).flows(), ElementsAre(has_class(30)));
  EXPECT_EQ(tracker.flows()[0].end, EndReason::kTimeout);
  EXPECT_EQ(tracker.pipeline().flows().size(), 0);
}

TEST(Pipeline, JudgesASilentFlowAtTheDataDeadline) {
  Tracker tracker(kSixData);
  ASSERT_THAT(tracker.feed(request_of(80)).expire_at(kEpoch + 11s).flows(),
              ElementsAre(has_class(80)));
  EXPECT_EQ(tracker.flows()[0].end, std::nullopt);
}

TEST(Pipeline, SaysWhyAFlowHasNoClass) {
  EXPECT_EQ(track(Conversation::tcp().server(100).client(50)).reason(), Reason::kMidStream);
  EXPECT_EQ(track(Conversation::tcp().handshake().close()).reason(), Reason::kNoPayload);
  EXPECT_EQ(track(Conversation::tcp().syn().server_reset().repeat(0)).reason(), Reason::kNoPayload);
  EXPECT_EQ(track(request_of(80).only(Direction::kToServer)).reason(), Reason::kOneWay);
  EXPECT_EQ(track(request_of(80).only(Direction::kToClient)).reason(), Reason::kOneWay);
}

TEST(Pipeline, TakesTheLowerPortOfAMidStreamFlowForTheServer) {
  EXPECT_EQ(track(Conversation::tcp().server(100)).flow.server().port, 443);
}

TEST(Pipeline, TreatsTcpResumingAfterItsTimeoutAsMidStream) {
  EXPECT_THAT(track_all(request_of(80).wait(299s).client(5)), ElementsAre(has_class(80)));
  EXPECT_THAT(track_all(request_of(80).wait(301s).client(5)),
              ElementsAre(has_class(80), Property(&TrackedFlow::reason, Reason::kMidStream)));
}

TEST(Pipeline, BeginsANewFlowWhenAUdpTupleIsUsedAgain) {
  EXPECT_THAT(track_all(Conversation::udp().client(30).wait(61s).client(44)),
              ElementsAre(has_class(30), has_class(44)));
}

TEST(Pipeline, BeginsANewFlowAtANewSynOnClosedOrHalfClosedPorts) {
  for (auto ended :
       {request_of(80).close(), request_of(80).client_fin(), request_of(80).server_reset()}) {
    ended.sequence_numbers(1050, 77).handshake().client(517).server(1400).close();
    const auto flows = track_all(ended);
    ASSERT_THAT(flows, ElementsAre(has_class(80), has_class(517)));
    EXPECT_EQ(flows[1].flow.packets(), 8);
  }
}

TEST(Pipeline, BeginsANewFlowWhenTheServerAcceptsASynOnLivePorts) {
  const auto rebooted =
      request_of(80).sequence_numbers(5'000'000, 77).handshake().client(517).server(9);
  EXPECT_THAT(track_all(rebooted), ElementsAre(has_class(80), has_class(517)));
}

TEST(Pipeline, JoinsLatePacketsToTheClosedFlow) {
  const auto flow = track(request_of(80).close().wait(30s).repeat(7).server_reset().client(0));
  EXPECT_EQ(flow.flow.packets(), 12);
  EXPECT_EQ(flow.end, EndReason::kClosed);
}

TEST(Pipeline, KeepsAFlowThroughASynOrResetOutsideItsSequenceWindow) {
  for (const std::uint8_t flags : {TcpFlags::kSyn, TcpFlags::kRst}) {
    auto attacked = Conversation::tcp().handshake().stray(flags, 1U << 30);
    const auto flow = track(attacked.client(80).server(0).server(1000).wait(200s).client(5));
    EXPECT_THAT(flow.packet_sizes(), ElementsAre(0, 0, 0, 80, 0, -1000));
    EXPECT_EQ(flow.end, EndReason::kShutdown);
  }
}

TEST(Pipeline, JudgesAPendingFlowByTheWindowOfANewModel) {
  const Frames frames = request_of(80).client(5).client(6).frames();
  const FirstSizeClassifier successor({WindowKind::kData, 4});
  Tracker tracker;
  tracker.feed(Frames(frames.begin(), frames.begin() + 5));
  tracker.pipeline().use(&successor, ModelId{2});
  ASSERT_THAT(tracker.feed(Frames(frames.begin() + 5, frames.end())).flows(), SizeIs(1));
  EXPECT_THAT(tracker.flows()[0].data_sizes(), ElementsAre(80, -1000, 5, 6));
  EXPECT_EQ(tracker.flows()[0].flow.model, ModelId{2});
}

TEST(Pipeline, GivesEachWindowItsOwnVerdictHoweverOftenItRecurs) {
  Tracker tracker({.length = 1});
  for (std::uint16_t port = 1; port <= 9000; ++port) {
    tracker.feed(Conversation::udp().from("10.0.0.1", port).client(1 + port % 3000));
    ASSERT_EQ(tracker.flows().back().class_number(), 1 + port % 3000);
  }
}

TEST(Pipeline, ForgetsAnOldModelsVerdicts) {
  struct Refuser final : Classifier {
    WindowSpec window() const override { return {}; }
    Finding first_look(const Observation& /*observation*/) const override {
      return {{.reason = Reason::kNoMatch}};
    }
  };
  const Refuser successor;
  Tracker tracker;
  tracker.feed(request_of(80).close()).pipeline().use(&successor);
  tracker.feed(request_of(80).close());
  EXPECT_THAT(tracker.flows(), ElementsAre(has_class(80), has_class(0)));
}

TEST(Pipeline, CountsWhatAFullTableDoesNotTrack) {
  Tracker tracker({}, {.flows = 1, .openings = 1});
  tracker.feed(request_of(80)).feed(Conversation::tcp().from("10.0.0.1", 1).server(9).server(9));
  EXPECT_THAT(tracker.finish(), ElementsAre(has_class(80)));
  EXPECT_EQ(tracker.pipeline().counters().skipped[index_of(Skip::kTableFull)], 2);
}

// Flows over a few ports, with pauses on either side of every timeout.
Frames any_traffic() {
  std::vector<Frames> parts;
  for (int flows = *rc::gen::inRange(1, 30); flows > 0; --flows) {
    auto conversation = *rc::gen::arbitrary<bool>() ? Conversation::tcp() : Conversation::udp();
    conversation.from("10.0.0.1", *rc::gen::inRange<std::uint16_t>(1, 9))
        .sequence_numbers(*rc::gen::arbitrary<std::uint32_t>(), 5)
        .wait(1s * *rc::gen::inRange(0, 900))
        .handshake();
    for (const std::uint8_t size : *rc::gen::arbitrary<Bytes>()) {
      size % 2 == 0 ? conversation.client(size) : conversation.server(size);
      if (size % 7 == 1) conversation.wait(2s * size);
    }
    parts.push_back(*rc::gen::arbitrary<bool>() ? conversation.close().frames()
                                                : conversation.frames());
  }
  return merge(parts);
}

auto results_of(Tracker& tracker) {
  std::multiset<std::tuple<Time, int, int, Reason, std::uint64_t, Sizes>> results;
  for (const TrackedFlow& tracked : tracker.finish()) {
    results.emplace(tracked.flow.start, tracked.flow.client().port, tracked.class_number(),
                    tracked.reason(), tracked.flow.packets(), tracked.data_sizes());
  }
  return results;
}

RC_GTEST_PROP(Pipeline, GivesTheSameFlowsWhateverTheBurstsAndSweeps, (bool of_data)) {
  const WindowSpec window = of_data ? kSixData : WindowSpec{};
  const Frames frames = any_traffic();
  Tracker in_bursts(window, {.flows = 1, .openings = 1, .grow = true, .hash_seed = 1});
  in_bursts.feed(frames);
  Tracker swept(window, {.hash_seed = 2});
  for (const TestFrame& frame : frames) swept.expire_at(frame.time).feed(Frames{frame});

  RC_ASSERT(results_of(in_bursts) == results_of(swept));
  std::uint64_t packets = 0;
  for (const TrackedFlow& tracked : swept.flows()) packets += tracked.flow.packets();
  RC_ASSERT(packets == frames.size());
  RC_ASSERT(swept.pipeline().pending_flows() == 0U);
}

}  // namespace
}  // namespace flowsieve::test
