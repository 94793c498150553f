#include "core/features/rhythm.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace flowsieve::test {
namespace {

Datagram any_datagram(Direction direction) {
  return Datagram{*rc::gen::inRange<std::uint16_t>(1, 1500),
                  *rc::gen::inRange<std::uint16_t>(0, 200), direction};
}

RC_GTEST_PROP(Rhythm, IsTheSameWhicheverEndIsTakenForTheClient, ()) {
  std::vector<Datagram> stretch(*rc::gen::inRange(kShortestStretch, kStretch + 1));
  for (Datagram& datagram : stretch)
    datagram = any_datagram(*rc::gen::element(Direction::kToServer, Direction::kToClient));
  const RhythmVector rhythm = rhythm_of(stretch);
  for (Datagram& datagram : stretch) datagram.direction = opposite(datagram.direction);
  stretch.front().gap = 0;  // as for a flow that is joined there
  RC_ASSERT(rhythm_of(stretch) == rhythm);
}

// One end sends a frame at even intervals, and the other answers each halfway to the next.
RC_GTEST_PROP(Rhythm, IsTheSameWhereverInASteadyFlow, ()) {
  const Datagram frame = any_datagram(Direction::kToServer);
  const Datagram answer{static_cast<std::uint16_t>(frame.size + 1), frame.gap,
                        Direction::kToClient};
  std::vector<Datagram> flow;
  while (flow.size() < kMaxDatagrams) flow.insert(flow.end(), {frame, answer});
  const std::size_t start = *rc::gen::inRange<std::size_t>(1, kMaxDatagrams - kStretch);
  RC_ASSERT(rhythm_of(std::span(flow).subspan(start, kStretch)) ==
            rhythm_of(std::span(flow).first(kStretch)));
}

TEST(Rhythm, ShowsThePaceOfSpeech) {
  const RhythmVector rhythm =
      rhythm_of(std::vector(kStretch, Datagram{172, 20, Direction::kToClient}));
  EXPECT_EQ(rhythm[kSenderSize], 172);
  EXPECT_EQ(rhythm[kSenderInterval], 20);
  EXPECT_EQ(rhythm[kPacedTimeShare], 1);
  EXPECT_EQ(rhythm[kReceiverShare], 0);
}

}  // namespace
}  // namespace flowsieve::test
