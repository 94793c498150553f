// A simulated network, whose true error rates can be worked out for any model.
#include "models/training/certification.h"

#include <gmock/gmock.h>

#include "models/chain/chain.h"
#include "models/statistics/curves.h"
#include "models/training/trainer.h"
#include "tests/models/made_up.h"
#include "tests/models/untidy_inputs.h"

namespace flowsieve::test {
namespace {

constexpr std::array kWorldLabels{"voice", "p2p", "other"};
constexpr double kFarLimit = 0.03;  // on voice
constexpr double kFdrLimit = 0.15;  // on p2p

// The labels are equally common, and the size of their first packets overlaps.
class World {
 public:
  World() {
    for (const double centre : {50, 150, 100}) {
      std::vector<double> weights(200);
      for (std::size_t size = 1; size < weights.size(); ++size) {
        weights[size] = std::exp(-std::pow((static_cast<double>(size) - centre) / 22, 2) / 2);
      }
      sizes_.emplace_back(weights.begin(), weights.end());
    }
  }

  // Flows come in bursts of equal ones, whose length is geometric. So their count in an hour varies
  // `variance` times as much as that of independent flows.
  Dataset sample(unsigned seed, double variance) {
    std::mt19937 random(seed);
    std::bernoulli_distribution goes_on((variance - 1) / (variance + 1));
    Flows flows;
    while (flows.dataset.size() < 6000) {
      const std::size_t label = random() % kWorldLabels.size();
      const Observation flow = flow_of({sizes_[label](random)});
      do {
        flows.add(kWorldLabels[label], flow);
      } while (goes_on(random));
    }
    return std::move(flows.dataset);
  }

  // The probability of each label together with being called `name`.
  std::array<double, 3> called(const Model& model, const std::string& name) const {
    ClassNames names;
    const Chain chain(model, names);
    std::array<double, 3> joint{};
    for (std::size_t label = 0; label < joint.size(); ++label) {
      const std::vector<double> chances = sizes_[label].probabilities();
      for (int size = 1; size < std::ssize(chances); ++size) {
        if (verdict_of(chain, {size}).class_id == names.find(name))
          joint[label] += chances[size] / 3;
      }
    }
    return joint;
  }

 private:
  std::vector<std::discrete_distribution<int>> sizes_;
};

struct Record {
  double broken = 0;  // the share of trainings in which either limit is truly broken
  double recall = 0;  // the mean over trainings and the two classes
};

Record simulate(unsigned trainings, double variance, Rule rule, bool drift_margin) {
  TrainOptions options = options_for(
      Kernel::kMatch, {{Rate::kFar, "voice", kFarLimit}, {Rate::kFdr, "p2p", kFdrLimit}});
  options.classes = {"voice", "p2p"};
  options.features = {"data1"};
  options.rule = rule;
  options.drift_margin = drift_margin;
  World world;
  Record record;
  for (unsigned seed = 0; seed < trainings; ++seed) {
    const Model model = train_model(world.sample(seed, variance), options);
    const auto voice = world.called(model, "voice");
    const auto p2p = world.called(model, "p2p");
    const bool broken = voice[1] + voice[2] > kFarLimit * 2 / 3 ||
                        p2p[0] + p2p[2] > kFdrLimit * (p2p[0] + p2p[1] + p2p[2]);
    record.broken += broken ? 1.0 / trainings : 0;
    record.recall += 3 * (voice[0] + p2p[1]) / 2 / trainings;
  }
  std::cout << "broken in " << record.broken << " of " << trainings << " trainings, at a recall of "
            << record.recall << '\n';
  return record;
}

// $SIMULATED_TRAININGS sharpens the figures.
unsigned trainings() {
  const char* count = std::getenv("SIMULATED_TRAININGS");  // NOLINT(concurrency-mt-unsafe)
  return count != nullptr ? std::stoi(count) : 100;
}

class SimulatedBursts : public testing::TestWithParam<int> {};

// The world does not drift, so the margin for that is off: it would hide a wrong bound.
TEST_P(SimulatedBursts, BreakCertifiedLimitsNoMoreOftenThanTheConfidenceAllows) {
  const Record record = simulate(trainings(), GetParam(), Rule::kCertified, /*drift_margin=*/false);
  EXPECT_LE(record.broken, 0.05 + 1e-9);
  EXPECT_GT(record.recall, 0.3);
}

INSTANTIATE_TEST_SUITE_P(TimesTheVariance, SimulatedBursts, testing::Values(1, 4, 10));

TEST(Simulation, ThePublishedRuleBreaksItsLimits) {
  EXPECT_GT(simulate(trainings() / 4, 4, Rule::kPublished, false).broken, 0.3);
}

TEST(Simulation, TheDriftMarginComesOnTop) {
  EXPECT_LT(simulate(trainings() / 4, 4, Rule::kCertified, true).recall,
            simulate(trainings() / 4, 4, Rule::kCertified, false).recall);
}

// `./dev bench untidy` runs fifty seeds, with both kernels.
class UntidyInput : public testing::TestWithParam<InputKind> {};

TEST_P(UntidyInput, KeepsItsLimitOnFreshFlowsOrIsDeclined) {
  const TrainingResults results = train_on(GetParam(), Kernel::kMatch, 6000, 3);
  EXPECT_EQ(results.broken, 0) << "the highest FAR is " << results.highest_far;
  if (!GetParam().name.starts_with("Independent")) return;
  EXPECT_EQ(results.declined, 0);
  EXPECT_GT(results.recall, 0.88);
}

INSTANTIATE_TEST_SUITE_P(EachKind, UntidyInput, testing::ValuesIn(input_kinds()),
                         [](const auto& test) { return std::string(test.param.name); });

// With this many flows no view is too thin, so each must set the threshold.
TEST(UntidyInputs, KeepTheLimitWhereTheyAreLargeEnoughToCertify) {
  for (const InputKind& kind : input_kinds()) {
    if (!kind.name.starts_with("OneBusy") && kind.name != "MostlyShortFlows") continue;
    const TrainingResults results = train_on(kind, Kernel::kMatch, 50'000, 1);
    EXPECT_EQ(results.declined + results.broken, 0) << kind.name;
  }
}

TEST(UntidyInputs, KeepTheLimitWithTheGaussianKernel) {
  const auto kinds = input_kinds();
  const TrainingResults results = train_on(
      *std::ranges::find(kinds, "AppsInTurn", &InputKind::name), Kernel::kGaussian, 3000, 1);
  EXPECT_EQ(results.declined + results.broken, 0);
}

TEST(DriftMargin, DoesNotGrowWithTheNumberOfFlows) {
  // An FDR of 5% that swings between 4% and 6%. The more flows, the larger its burst factor.
  std::vector<Trial> trials;
  trials.reserve(100'000);
  for (std::uint32_t flow = 0; flow < 100'000; ++flow) {
    const std::uint32_t block = flow / 5000;
    trials.push_back({flow % 100 < 4 + block % 2 * 2 ? ClassId::kUnknown : ClassId{1}, 0, block});
  }
  const Evidence evidence =
      EvidenceCurve({Rate::kFdr, ClassId{1}, {}, 0.2}, {.trials = trials}).at(0, {});
  EXPECT_GT(evidence.burst_factor, 10);
  EXPECT_NEAR(evidence.bound + evidence.drift_margin, 0.125, 0.001);
}

TEST(BurstFactor, CountsCloseCallsForTheBoundAndFarOnesTooForTheAudit) {
  // Twenty calls in one block of twenty score a whole unit under the SVM's boundary.
  constexpr Level kFar = kNaturalLevel + kLevelsPerUnit;
  ViewTrials view;
  for (std::uint32_t flow = 0; flow < 20'000; ++flow)
    view.trials.push_back({ClassId::kUnknown, flow < 20 ? kFar : kNever, flow / 1000});
  const EvidenceCurve curve({.called = ClassId{1}, .at_most = 0.01}, view);
  EXPECT_EQ(curve.at(kNaturalLevel, {}).burst_factor, 1);
  EXPECT_NEAR(curve.at(kFar - 10, {}).burst_factor, 19.7, 0.1);
  EXPECT_NEAR(curve.burst_factor(kNaturalLevel, kNever), 19.7, 0.1);
}

TEST(Dispersion, IsOneForEvenErrorsAndTheirNumberForOneBurst) {
  const auto dispersion_with_errors_in = [](auto is_error) {
    std::vector<Trial> trials;
    trials.reserve(20'000);
    for (std::uint32_t flow = 0; flow < 20'000; ++flow) {
      trials.push_back({ClassId::kUnknown, is_error(flow) ? Level{0} : kNever, flow / 1000});
    }
    return clustered_error_curve({.called = ClassId{1}}, trials).front().dispersion;
  };
  EXPECT_EQ(dispersion_with_errors_in([](std::uint32_t flow) { return flow % 1000 == 0; }), 1);
  EXPECT_NEAR(dispersion_with_errors_in([](std::uint32_t flow) { return flow < 20; }), 19.7, 0.1);
}

}  // namespace
}  // namespace flowsieve::test
