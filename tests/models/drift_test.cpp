#include "models/statistics/drift.h"

#include <gtest/gtest.h>

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

// In training, a fifth of the flows were unknown, and the rest were web with scores of 1.1.
class Drifting : public testing::Test {
 protected:
  void add(int flows, ClassId id, float score) {
    const Reason reason = id == web ? Reason::kMatch : Reason::kNoMatch;
    for (int i = 0; i < flows; ++i) meter.add({score, id, reason});
  }

  void add_usual(int flows) {
    add(flows / 5, ClassId::kUnknown, -0.6F);
    add(flows / 5 * 4, web, 1.1F);
  }

  ClassNames names;
  ClassId web = names.add("web");
  DriftMeter meter{{0.5F, 3, {{"unknown", {0, 2000, 0}}, {"web", {0, 0, 8000}}}}, names};
};

TEST_F(Drifting, IsZeroForTheTrainingMixAndIgnoresFlowsThatNoStageSaw) {
  add_usual(5000);
  for (int i = 0; i < 5000; ++i) meter.add({.reason = Reason::kNoPayload});
  EXPECT_NEAR(meter.measure().overall, 0, 1e-9);
  EXPECT_DOUBLE_EQ(meter.measure().baseline_unknown_share, 0.2);
}

TEST_F(Drifting, SeesMoreUnknownsAlone) {
  add(3000, ClassId::kUnknown, -0.6F);
  add(2000, web, 1.1F);
  EXPECT_DOUBLE_EQ(meter.measure().overall, 0.4);
}

TEST_F(Drifting, SeesLowerScoresAlone) {
  add(1000, ClassId::kUnknown, -0.6F);
  add(2000, web, 1.1F);
  add(2000, web, 0.1F);
  EXPECT_NEAR(meter.measure().scores.back().distance, 0.5, 0.02);
  EXPECT_NEAR(meter.measure().overall, 0.4, 0.02);
}

TEST_F(Drifting, SaysNothingOfAFewFlows) {
  add(499, web, 0.1F);
  EXPECT_EQ(meter.measure().overall, 0);
}

TEST_F(Drifting, ForgetsWithinMinutes) {
  meter.age(Instant{});
  add(50'000, web, 0.1F);
  EXPECT_GT(meter.measure().overall, kDriftAlarm);
  for (int minute = 1; minute <= 5; ++minute) {
    add_usual(10'000);
    meter.age(Instant{minute * 60s});
  }
  EXPECT_LT(meter.measure().overall, kDriftAlarm);
}

}  // namespace
}  // namespace flowsieve
