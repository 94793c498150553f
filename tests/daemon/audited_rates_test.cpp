#include "daemon/assurance/audited_rates.h"

#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace flowsieve {
namespace {

constexpr std::array kSimulatedClasses{"a", "b", "c", "d"};

// The audit of a model with one FAR limit on each class. All flows are truly of another class.
class SimulatedAudit {
 public:
  SimulatedAudit(double limit, unsigned seed, double burst_factor = 1)
      : limit_(limit), burst_factor_(burst_factor), random_(seed) {
    ClassNames names;
    Certificate certificate;
    for (const char* name : kSimulatedClasses) {
      names.add(name);
      certificate.limits.push_back(
          {.limit = {.called = name, .at_most = limit}, .burst_factor = burst_factor});
    }
    rates_.emplace("model", certificate, names, 1);
  }

  // Every class errs exactly at its limit, the first at so many times it. Gives the number of flows
  // after which one was suspended.
  std::optional<int> run(int flows, double excess = 1) {
    std::discrete_distribution call{1 - limit_ * (3 + excess), limit_ * excess, limit_, limit_,
                                    limit_};
    // Flows come in runs of one kind, of the mean length that gives the burst factor.
    std::bernoulli_distribution changes(2 / (burst_factor_ + 1));
    const TrueClass other{"other"};
    std::vector<Breach> breaches;
    auto called = ClassId::kUnknown;
    for (int flow = 1; flow <= flows; ++flow) {
      if (changes(random_)) called = static_cast<ClassId>(call(random_));
      rates_->add(called, other);
      if (called != ClassId::kUnknown) rates_->find_breaches(0, breaches);
      if (!breaches.empty()) return flow;
    }
    return std::nullopt;
  }

 private:
  double limit_;
  double burst_factor_;
  std::mt19937_64 random_;
  std::optional<AuditedRates> rates_;
};

void expect_rare_suspensions(double limit, int burst_factor, int runs, int flows) {
  int suspended = 0;
  for (int seed = 0; seed < runs; ++seed)
    suspended += SimulatedAudit(limit, seed, burst_factor).run(flows).has_value();
  fmt::print("limit {}, burst factor {}: suspended in {} of {} runs of {} flows\n", limit,
             burst_factor, suspended, runs, flows);
  EXPECT_LE(suspended, kSuspensionRisk * runs);
}

void expect_caught(double limit, int runs, int good_flows) {
  std::vector<int> delays;
  for (int seed = 0; seed < runs; ++seed) {
    SimulatedAudit audit(limit, seed);
    if (audit.run(good_flows, 0.3)) continue;
    const std::optional<int> delay = audit.run(static_cast<int>(60 / limit), 3.0);
    ASSERT_TRUE(delay) << "seed " << seed;
    delays.push_back(*delay);
  }
  std::ranges::sort(delays);
  fmt::print("three times a limit of {} after {} good flows: median {} flows, 95% within {}\n",
             limit, good_flows, delays.at(delays.size() / 2), delays.at(delays.size() * 95 / 100));
}

TEST(Suspension, SparesAModelThatIsExactlyAtItsLimits) {
  expect_rare_suspensions(0.05, 1, 200, 5000);
  expect_rare_suspensions(0.05, 5, 200, 5000);
}

TEST(Suspension, CatchesThreeTimesTheLimitHoweverGoodThePast) {
  expect_caught(0.004, 100, 0);
  expect_caught(0.05, 20, 20'000);
}

// The figures of docs/assurance.md, which take half a minute.
TEST(Suspension, DISABLED_InFull) {
  expect_rare_suspensions(0.05, 1, 400, 25'000);
  expect_rare_suspensions(0.05, 5, 400, 25'000);
  expect_rare_suspensions(0.004, 1, 200, 100'000);
  for (const double limit : {0.05, 0.004, 0.0005}) expect_caught(limit, 200, 0);
  expect_caught(0.004, 20, 1'000'000);
}

TEST(LiveRate, HoldsTheTrueRateAtEveryLook) {
  int missed = 0;
  RateRange range;
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    LiveRate rate(0.02, 0.05);
    bool held = true;
    for (int flow = 1; flow <= 4000; ++flow) {
      rate.add(std::bernoulli_distribution(0.03)(random));
      if (flow % 50 != 0) continue;
      range = rate.range();
      held &= range.lower <= 0.03 && 0.03 <= range.upper;
    }
    missed += !held;
  }
  EXPECT_LE(missed, 10);
  EXPECT_LT(range.upper - range.lower, 0.025);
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
  const auto known = std::make_shared<const std::set<std::string, std::less<>>>(
      std::set<std::string, std::less<>>{"web", "mail"});
  for (const char* truth : {"web", "web", "web", "mail", "unknown"}) rates.add(web, {truth, known});
  for (const char* truth : {"web", "mail", "unknown"}) rates.add(app, {truth, known});

  std::vector<std::pair<int, int>> tallies;
  for (const LimitReport& row : rates.report().limits)
    tallies.emplace_back(row.tally.errors, row.tally.flows);
  EXPECT_EQ(tallies, (decltype(tallies){{2, 4}, {2, 5}, {1, 2}, {1, 5}, {0, 0}}));
}

}  // namespace
}  // namespace flowsieve
