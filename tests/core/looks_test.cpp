// Flows under a model with several looks, and beside a shadow that has other ones.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;
using Looking = LookingClassifier;

constexpr int kPlain = 50;

// Its packets are `gap` apart, which by default is too far for a call.
Conversation& add_sizes(Conversation& flow, const Sizes& sizes, Duration gap = 100ms) {
  for (const int size : sizes) (size > 0 ? flow.client(size) : flow.server(-size)).wait(gap - 10ms);
  return flow;
}

Conversation udp_of(const Sizes& sizes, Duration gap = 100ms) {
  auto flow = Conversation::udp();
  return add_sizes(flow, sizes, gap);
}

Conversation tcp_of(const Sizes& sizes) {
  auto flow = Conversation::tcp().handshake();
  return add_sizes(flow, sizes);
}

// So many plain sizes, but for one, which is counted from 1.
Sizes plain_but(std::size_t count, std::size_t place, int size) {
  Sizes sizes(count, kPlain);
  sizes.at(place - 1) = size;
  return sizes;
}

class Looks : public testing::Test {
 protected:
  Looks() { tracker.pipeline().use(&classifier); }

  // Of the only flow: its class, its look, and its packets at the verdict.
  Sizes outcome() const {
    EXPECT_EQ(tracker.flows().size(), 1);
    const TrackedFlow& tracked = tracker.flows().at(0);
    return {tracked.class_number(), tracked.flow.verdict.look,
            static_cast<int>(tracked.packets_at_verdict)};
  }

  Looking classifier;
  Tracker tracker{{}, {}};
};

TEST_F(Looks, EndWithTheFirstThatNamesTheFlow) {
  Sizes sizes = plain_but(40, 2, Looking::kNamed);
  sizes[7] = Looking::kAlsoNamed;
  tracker.feed(udp_of(sizes, 20ms)).finish();
  EXPECT_EQ(outcome(), (Sizes{Looking::kNamed, 6, 6}));
}

TEST_F(Looks, NameAFlowLaterAndKeepItsLargeFlag) {
  Sizes sizes = plain_but(12, 8, Looking::kNamed);
  sizes[0] = Looking::kLarge;
  tracker.feed(tcp_of(sizes)).finish();
  EXPECT_EQ(outcome(), (Sizes{Looking::kNamed, 10, 13}));
  EXPECT_TRUE(tracker.flows()[0].flow.verdict.large);
}

TEST_F(Looks, OfTcpEndWithItsLongestWindow) {
  tracker.feed(tcp_of(Sizes(12, kPlain)));
  EXPECT_EQ(outcome(), (Sizes{0, 10, 13}));
}

TEST_F(Looks, JudgeAFlowThatClosesBetweenThem) {
  tracker.feed(tcp_of(plain_but(8, 8, Looking::kNamed)).close());
  EXPECT_EQ(outcome(), (Sizes{Looking::kNamed, 10, 13}));
}

TEST_F(Looks, JudgeAFlowThatStallsBetweenThem) {
  tracker.feed(tcp_of(plain_but(8, 8, Looking::kNamed)));
  EXPECT_THAT(tracker.expire_at(kEpoch + 9s).flows(), IsEmpty());
  tracker.expire_at(kEpoch + 11s);
  EXPECT_EQ(outcome(), (Sizes{Looking::kNamed, 10, 11}));
}

TEST_F(Looks, BeginAgainUnderANewModel) {
  tracker.feed(udp_of(plain_but(8, 1, Looking::kWaiting)));
  const FirstSizeClassifier successor(kSixData);
  tracker.pipeline().use(&successor, ModelId{2});
  tracker.feed(Conversation::udp().wait(1s).server(kPlain));
  EXPECT_EQ(outcome(), (Sizes{Looking::kWaiting, 0, 9}));
  EXPECT_EQ(tracker.flows()[0].flow.model, ModelId{2});
}

TEST_F(Looks, LetAWaitingNameStandIfNoOtherComes) {
  tracker.feed(udp_of(plain_but(100, 1, Looking::kWaiting)));
  EXPECT_EQ(outcome(), (Sizes{Looking::kWaiting, 6, 96}));
}

TEST_F(Looks, FindACallAfterItHasRung) {
  Conversation call = udp_of(plain_but(40, 1, Looking::kWaiting), 1s);
  tracker.feed(add_sizes(call, Sizes(30, kPlain), 20ms));
  EXPECT_EQ(outcome(), (Sizes{Looking::kCall, 64, 64}));
}

TEST_F(Looks, AtRhythmEndAfterTenSecondsOfSilence) {
  tracker.feed(udp_of(Sizes(20, kPlain), 20ms).wait(9s).client(kPlain));
  EXPECT_THAT(tracker.expire_at(kEpoch + 19s).flows(), IsEmpty());
  tracker.expire_at(kEpoch + 21s);
  EXPECT_EQ(outcome(), (Sizes{Looking::kCall, 32, 21}));
}

TEST_F(Looks, AtRhythmEndAfterAMinute) {
  tracker.feed(udp_of(Sizes(12, kPlain), 7s));
  EXPECT_EQ(outcome(), (Sizes{0, 6, 9}));
}

TEST_F(Looks, CountEachDatagramOfAMergedFrame) {
  tracker.segment_size = kPlain;
  tracker.feed(Conversation::udp().client(60UL * kPlain).client(60UL * kPlain));
  EXPECT_EQ(outcome(), (Sizes{0, 96, 96}));
}

TEST_F(Looks, ComeBackWithARememberedVerdict) {
  tracker.pipeline().use(std::make_shared<VerdictMemory>(1024, 1, false));
  tracker.feed(udp_of(Sizes(40, kPlain), 20ms).wait(2min).client(kPlain));
  const Flow& again = tracker.finish().at(1).flow;
  EXPECT_TRUE(again.recalled);
  EXPECT_EQ(again.verdict, tracker.flows()[0].flow.verdict);
  EXPECT_EQ(Look{again.verdict.look}, 32);
}

TEST_F(Looks, LeaveTcpItsEntryWhenItIsPushedOutBetweenThem) {
  Tracker small({}, {.flows = 8, .openings = 1});
  small.pipeline().use(&classifier);
  const Frames frames = tcp_of(Sizes(12, kPlain)).frames();
  small.feed(Frames(frames.begin(), frames.begin() + 10));
  small.feed(Conversation::udp().at(frames[10].time).client(kPlain));
  const TrackedFlow& pushed = small.feed(Frames(frames.begin() + 10, frames.end())).finish().at(0);
  EXPECT_EQ(pushed.reason(), Reason::kEvicted);
  EXPECT_EQ(pushed.flow.packets(), frames.size());
}

TEST(AShadowPool, LeavesOutFlowsWhateverTheirLength) {
  ShadowPool pool({{WindowKind::kData, 10}}, 1, 16);
  Tracker tracker(kSixData, {});
  tracker.pipeline().use_shadow(&pool);
  tracker.feed(udp_of(Sizes(6, kPlain)));
  tracker.feed(Conversation::tcp().wait(1s).handshake().client(kPlain).close());
  tracker.expire_at(kEpoch + 11s);
  EXPECT_TRUE(tracker.flows().at(0).trial);
  tracker.feed(
      Conversation::tcp().from("10.0.0.1", 1).wait(12s).handshake().client(kPlain).close());
  EXPECT_EQ(tracker.flows().at(1).trials, 1);
  EXPECT_FALSE(tracker.flows().at(1).trial) << "though it needed nothing after its verdict";
  EXPECT_TRUE(tracker.flows().at(2).trial);
}

int any_below(int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); }

void send_any_packets(Conversation& flow, bool tcp) {
  const int longest_gap = any_below(2) == 0 ? 40'000 : 1'500'000;
  for (int left = 1 + any_below(tcp || any_below(2) == 0 ? 14 : 110); left > 0; --left) {
    const int draw = any_below(120);
    const int size = draw < 100 ? draw / 20 * 50 % Looking::kNamed : 181 + draw;
    draw % 2 == 0 ? flow.client(draw == 118 ? Looking::kNamed : size) : flow.server(size);
    flow.wait(draw == 7 ? 11s : Duration{any_below(longest_gap)});
  }
}

// Flows of any length, with pauses on either side of every deadline, that end in every way.
Frames flows_to_look_at() {
  std::vector<Frames> parts;
  for (int port = 1 + any_below(4); port > 0; --port) {
    const bool tcp = any_below(2) == 0;
    auto flow = tcp ? Conversation::tcp() : Conversation::udp();
    flow.from("10.0.0.1", port).wait(Duration{any_below(5'000'000)});
    if (tcp) flow.handshake();
    send_any_packets(flow, tcp);
    if (tcp && any_below(2) == 0) flow.close();
    if (tcp && any_below(2) == 0) flow.server_reset().client(Looking::kNamed);
    parts.push_back(any_below(4) == 0 ? flow.mirrored().frames() : flow.frames());
  }
  return merge(parts);
}

// By the flow's first port, from all that each flow showed: what its row in a table would get.
std::map<int, Verdict> verdicts_of_rows(const Frames& frames, const Classifier& classifier) {
  Tracker extractor;
  extractor.pipeline().use(nullptr);
  std::map<int, Verdict> verdicts;
  for (const TrackedFlow& row : extractor.feed(frames).finish())
    verdicts[row.flow.key.ports[0]] =
        judge(row.opening->trace(classifier.window().kind), classifier);
  return verdicts;
}

RC_GTEST_PROP(AnyLooks, GiveTheVerdictOfTheFlowsRowAlsoAsAShadow, (bool of_data, bool swapped)) {
  const Looking looking(of_data ? WindowKind::kData : WindowKind::kPackets);
  const FirstSizeClassifier brief({static_cast<WindowKind>(any_below(2)), 4});
  const std::array<const Classifier*, 2> models{&looking, &brief};
  const Classifier& active = *models[swapped];
  const Classifier& shadow = *models[!swapped];

  const Frames frames = flows_to_look_at();
  ShadowPool pool(LastLooks::of(shadow), 4, 4);
  Tracker tracker({}, {.flows = 4, .openings = 4});
  tracker.pipeline().use(&active);
  tracker.pipeline().use_shadow(&pool);
  for (auto next = frames.begin(); next != frames.end();) {
    const auto end = next + std::min<std::ptrdiff_t>(1 + any_below(kMaxBurst), frames.end() - next);
    if (any_below(2) == 0) tracker.expire_at(next->time);
    tracker.feed(Frames(std::exchange(next, end), end));
  }

  const auto of_active = verdicts_of_rows(frames, active);
  const auto of_shadow = verdicts_of_rows(frames, shadow);
  RC_ASSERT(tracker.finish().size() == of_active.size());
  for (const TrackedFlow& tracked : tracker.flows()) {
    const int port = tracked.flow.key.ports[0];
    RC_ASSERT(tracked.flow.verdict == of_active.at(port));
    RC_ASSERT(tracked.trials == 1 && tracked.trial != nullptr);
    RC_ASSERT(judge(tracked.trial->trace(shadow.window().kind), shadow) == of_shadow.at(port));
  }
}

}  // namespace
}  // namespace flowsieve::test
