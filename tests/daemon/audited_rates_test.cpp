#include "daemon/assurance/audited_rates.h"

#include <random>

#include <gtest/gtest.h>

#include "tests/daemon/simulated_audit.h"

namespace flowsieve {
namespace {

void expect_caught(double limit, int runs, int good_flows) {
  for (int seed = 0; seed < runs; ++seed) {
    test::SimulatedAudit audit(limit, seed);
    if (audit.run(good_flows, 0.3)) continue;  // a false suspension, which the first test bounds
    ASSERT_TRUE(audit.run(static_cast<int>(60 / limit), 3.0)) << "seed " << seed;
  }
}

TEST(Suspension, SparesAModelThatIsExactlyAtItsLimits) {
  for (const double burst_factor : {1, 5})
    EXPECT_LE(test::false_suspensions(0.05, burst_factor, 200, 5000), kSuspensionRisk * 200);
}

TEST(Suspension, CatchesThreeTimesTheLimitHoweverGoodThePast) {
  expect_caught(0.004, 100, 0);
  expect_caught(0.05, 20, 20'000);
}

TEST(LiveRate, HoldsTheTrueRateAtEveryLook) {
  int missed = 0;
  Interval range;
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    LiveRate rate(0.02, 0.05);
    bool held = true;
    for (int flow = 1; flow <= 4000; ++flow) {
      rate.add(std::bernoulli_distribution(0.03)(random));
      if (flow % 50 != 0) continue;
      range = rate.range();
      held &= range.low <= 0.03 && 0.03 <= range.high;
    }
    missed += !held;
  }
  EXPECT_LE(missed, 10);
  EXPECT_LT(range.high - range.low, 0.025);
}

TEST(LiveRate, WaitsForFlowsThatCouldClearIt) {
  LiveRate rate(0.01, 0.05);
  for (int i = 0; i < 20; ++i) rate.add(true);
  EXPECT_TRUE(rate.broken(100));
  EXPECT_FALSE(rate.broken(2000));
}

TEST(AuditedRates, CountsEachRateAsTrainingDoesForClassesThatTheLabellerKnows) {
  ClassNames names;
  const ClassId web = names.add("web");
  const ClassId app = names.add("app");
  const Certificate certificate{.limits = {{{Rate::kFar, "web", {}, 0.1}},
                                           {{Rate::kFdr, "web", {}, 0.1}},
                                           {{Rate::kFar, "web", "mail", 0.1}},
                                           {{Rate::kFdr, "web", "mail", 0.1}},
                                           {{Rate::kFar, "app", {}, 0.1}}}};
  AuditedRates rates("model", certificate, names, 1);
  const auto known = std::make_shared<const ClassSet>(ClassSet{"web", "mail"});
  for (const char* truth : {"web", "web", "web", "mail", "unknown"}) rates.add(web, {truth, known});
  for (const char* truth : {"web", "mail", "unknown"}) rates.add(app, {truth, known});

  std::vector<std::pair<int, int>> tallies;
  for (const LimitReport& row : rates.report().limits)
    tallies.emplace_back(row.tally.events, row.tally.trials);
  EXPECT_EQ(tallies, (decltype(tallies){{2, 4}, {2, 5}, {1, 2}, {1, 5}, {0, 0}}));
  EXPECT_TRUE(rates.report().limits.front().checked);
  EXPECT_FALSE(rates.report().limits.back().checked);
}

TEST(AuditedRates, TakesAnotherSpellingForTheClassUnlessTheModelHasThatToo) {
  ClassNames names;
  const ClassId mail = names.add("web-mail");
  const Certificate certificate{.limits = {{{Rate::kFdr, "web-mail", {}, 0.1}}}};
  AuditedRates rates("model", certificate, names, 1, {"web-mail", "Web-Mail"});
  for (const char* truth : {"WEB-MAIL", " web mail\r\n", "web_mail.", "\ufeffwebmail"})
    rates.add(mail, {truth});
  EXPECT_EQ(rates.report().limits[0].tally.events, 0);
  for (const char* truth : {"Web-Mail", "web-mail2", "Unknown"}) rates.add(mail, {truth});
  EXPECT_EQ(rates.report().limits[0].tally.events, 3);
  EXPECT_EQ(rates.report().flows.unknown, 1);
}

}  // namespace
}  // namespace flowsieve
