#include <gmock/gmock.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class RememberedVerdicts : public testing::Test {
 protected:
  // The class of each flow, as a daemon that has the memory sees them.
  std::vector<int> classes_of(const Conversation& conversation,
                              const PipelineOptions& options = {}) {
    Tracker tracker(kSixData, options);
    tracker.pipeline().use(memory);
    flows = tracker.feed(conversation).finish();
    std::vector<int> classes;
    classes.reserve(flows.size());
    for (const TrackedFlow& flow : flows) classes.push_back(flow.class_number());
    return classes;
  }

  static Conversation with_six_packets(Conversation flow, std::size_t size = 80) {
    for (int i = 0; i < 3; ++i) flow.client(size).server(1000);
    return flow;
  }
  static Conversation download() { return with_six_packets(Conversation::tcp().handshake()); }
  static Conversation stream() { return with_six_packets(Conversation::udp()); }

  std::shared_ptr<VerdictMemory> memory = std::make_shared<VerdictMemory>(1024, 7, false);
  std::vector<TrackedFlow> flows;
};

TEST_F(RememberedVerdicts, ComeBackAfterATimeoutWithTheSameClient) {
  EXPECT_THAT(classes_of(stream().wait(2min).server(5)), ElementsAre(80, 80));
  EXPECT_EQ(flows[1].flow.client().port, 40000);
  EXPECT_EQ(flows[1].packets_at_verdict, 1);
  EXPECT_FALSE(flows[0].flow.recalled);
  EXPECT_TRUE(flows[1].flow.recalled);
  EXPECT_THAT(classes_of(download().wait(23h).server(5).wait(23h).server(5)),
              ElementsAre(80, 80, 80));
}

TEST_F(RememberedVerdicts, FadeUnlessNobodyWasWatching) {
  EXPECT_THAT(classes_of(download().wait(25h).server(5)), ElementsAre(80, 0));
  EXPECT_THAT(classes_of(stream().wait(12min).client(5)), ElementsAre(80, 5));
  classes_of(stream());
  memory->skip(5h);
  EXPECT_THAT(classes_of(Conversation::udp().wait(5h).client(5)), ElementsAre(80));
}

TEST_F(RememberedVerdicts, AreNotGivenToANewConversation) {
  EXPECT_THAT(classes_of(Conversation::udp().client(30).server(90).wait(2min).client(44)),
              ElementsAre(30, 44));
  EXPECT_THAT(
      classes_of(with_six_packets(download().wait(1h).sequence_numbers(5, 6).handshake(), 517)),
      ElementsAre(80, 517));
  EXPECT_THAT(classes_of(download().wait(1h).close().wait(1h).server(5)), ElementsAre(80, 80, 0));
}

TEST_F(RememberedVerdicts, AreNotGivenToANewConnectionThatWasSilent) {
  EXPECT_THAT(classes_of(download().wait(1h).sequence_numbers(5, 6).handshake().wait(1h).server(5)),
              ElementsAre(80, 0, 0));
}

TEST_F(RememberedVerdicts, AreNoneFromAWindowThatAStopOrABypassCutShort) {
  const Conversation half = Conversation::tcp().handshake().client(80).server(1000);
  classes_of(half);
  EXPECT_THAT(classes_of(Conversation::tcp().wait(2s).server(5)), ElementsAre(0));

  Tracker bypassed(kSixData, {});
  bypassed.feed(half).pipeline().set_bypassed(true);
  EXPECT_EQ(bypassed.expire_at(kEpoch + 1s).flows().at(0).reason(), Reason::kMidStream);
}

TEST_F(RememberedVerdicts, OfUdpAreNotRenewedUnderAnotherModel) {
  classes_of(stream());
  const FirstSizeClassifier successor(kSixData);
  Tracker tracker(kSixData, {});
  tracker.pipeline().use(&successor, ModelId{2});
  tracker.pipeline().use(memory);
  const auto& seen =
      tracker.feed(Conversation::udp().wait(8min).client(5).wait(8min).client(5)).finish();
  EXPECT_EQ(seen.at(0).class_number(), 80);
  EXPECT_EQ(seen.at(1).class_number(), 5);
}

TEST_F(RememberedVerdicts, OutlastAStraySyn) {
  EXPECT_THAT(classes_of(download().wait(1h).server(5).stray(TcpFlags::kSyn, 1U << 30).server(5)),
              ElementsAre(80, 80));
}

TEST_F(RememberedVerdicts, InACaptureAreThoseOfTcpAlone) {
  EXPECT_THAT(classes_of(download().wait(1h).server(5), {.grow = true}), ElementsAre(80, 80));
  EXPECT_THAT(classes_of(stream().wait(2min).client(5), {.grow = true}), ElementsAre(80, 5));
}

TEST_F(RememberedVerdicts, IncludeLiveFlowsAfterOneSweep) {
  Tracker crashing(kSixData, {});
  crashing.pipeline().use(memory);
  crashing.feed(download()).expire_at(kEpoch + 1s);
  EXPECT_THAT(classes_of(Conversation::tcp().wait(2s).server(5)), ElementsAre(80));
}

TEST_F(RememberedVerdicts, OfLongFlowsOutlastAFloodOfShortOnes) {
  Conversation heavy = download();
  for (int i = 0; i < 100; ++i) heavy.server(100);
  classes_of(heavy);
  Flow light = track(stream(), kSixData).flow;
  for (light.key.ports[0] = 1; light.key.ports[0] < 30'000; ++light.key.ports[0])
    memory->remember(light, Instant{2s}, 1min, Instant{2s});
  EXPECT_THAT(classes_of(Conversation::tcp().wait(3s).server(5)), ElementsAre(80));
}

}  // namespace
}  // namespace flowsieve::test
