#include <random>

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "models/chain/kernel_sums.h"
#include "models/training/gaussian_svm.h"
#include "models/training/match_svm.h"

namespace flowsieve::test {
namespace {

constexpr std::size_t kAxes = 3;
constexpr TwoNuSearch kExactly{
    .most_cost = 1e4, .most_solves = 40, .nu_tolerance = 1e-6, .solver_tolerance = 1e-7};

// Two clouds that overlap.
TwoNuProblem clouds(std::size_t positives, std::size_t negatives, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  TwoNuProblem problem{Matrix<float>(kAxes, positives + negatives), positives};
  for (std::size_t point = 0; point < problem.points.size(); ++point) {
    for (float& value : problem.points[point])
      value = normal(random) + (point < positives ? 1.5F : 0);
  }
  return problem;
}

std::vector<double> labels_of(const TwoNuProblem& problem) {
  std::vector<double> labels(problem.points.size(), -1);
  std::fill_n(labels.begin(), problem.positives, 1);
  return labels;
}

double libsvm_value(const svm_model& machine, const svm_node* point) {
  double value = 0;
  svm_predict_values(&machine, point, &value);
  return value;
}

// ν-SVC gives each class half of ν times all points. Replicating one class makes that a different
// share of each, which is the two-ν problem.
TEST(TwoNu, AgreesWithNuSvcOnReplicatedData) {
  const TwoNuProblem problem = clouds(60, 180);
  for (const std::size_t copies : {1, 2, 5}) {
    TwoNuProblem replicated{Matrix<float>(kAxes), 60 * copies};
    for (std::size_t point = 0; point < problem.points.size(); ++point) {
      for (std::size_t copy = 0; copy < (point < 60 ? copies : 1); ++copy)
        replicated.points.push_back(problem.points[point]);
    }
    svm_parameter parameters = gaussian_parameters(1.5, 1);
    parameters.svm_type = NU_SVC;
    parameters.nu = 0.3;
    parameters.eps = 1e-7;
    LibsvmPoints points(replicated.points);
    const auto reference = points.train(labels_of(replicated), parameters);

    const double per_side = parameters.nu * static_cast<double>(replicated.points.size()) / 2;
    const TwoNuSolution solution = solve_two_nu(
        problem, {per_side / static_cast<double>(replicated.positives), per_side / 180, 1.5},
        kExactly);
    const GaussianSum sum(solution.vectors, kAxes);
    const Matrix<float> probes = clouds(50, 50, 2).points;
    const LibsvmPoints probe_nodes(probes);
    for (std::size_t probe = 0; probe < probes.size(); ++probe) {
      ASSERT_NEAR(sum.at(probes[probe]) + solution.bias,
                  libsvm_value(*reference, probe_nodes[probe]), 1e-4)
          << copies << " copies";
    }
  }
}

TEST(TwoNu, EachNuBoundsItsOwnClass) {
  const TwoNuProblem problem = clouds(150, 400);
  for (const TwoNuSetting setting : {TwoNuSetting{0.5, 0.1, 1}, {0.1, 0.5, 1}, {0.3, 0.3, 2}}) {
    const TwoNuSolution solution = solve_two_nu(problem, setting, kExactly);
    const GaussianSum sum(solution.vectors, kAxes);
    std::array<double, 2> violations{};
    for (std::size_t point = 0; point < problem.points.size(); ++point) {
      const float score = sum.at(problem.points[point]) + solution.bias;
      violations[point < 150] += (point < 150 ? score : -score) < 0.999;
    }
    const auto& coefficients = solution.vectors.coefficients;
    const auto positive_vectors =
        static_cast<double>(std::ranges::count_if(coefficients, [](float a) { return a > 0; }));
    EXPECT_NEAR(solution.vectors.nu_positive, setting.nu_positive, 1e-4);
    EXPECT_NEAR(solution.vectors.nu_negative, setting.nu_negative, 1e-4);
    EXPECT_LE(violations[1] / 150, setting.nu_positive);
    EXPECT_LE(violations[0] / 400, setting.nu_negative);
    EXPECT_GE(positive_vectors / 150, setting.nu_positive);
    EXPECT_GE((static_cast<double>(coefficients.size()) - positive_vectors) / 400,
              setting.nu_negative);
  }
}

TEST(TwoNu, ReportsTheNuReachedWhenTheWantedOneIsOutOfReach) {
  // Half of each class shares one point with the other.
  TwoNuProblem problem{Matrix<float>(1), 20};
  for (const float value : {1.0F, 0.0F, 0.0F, -1.0F}) {
    for (int copy = 0; copy < 10; ++copy) problem.points.push_back(std::array{value});
  }
  const SupportVectors vectors = solve_two_nu(problem, {0.01, 0.01, 1}).vectors;
  EXPECT_NEAR(vectors.nu_positive, 0.5, 0.01);
  EXPECT_LE(vectors.coefficients.size(), 3) << "equal points are merged";
}

// Each example has one of five tokens for each of three patterns, and one token of its own.
class MatchProblem : public testing::Test {
 protected:
  static constexpr std::size_t kTokens = 15;
  static constexpr std::size_t kExamples = 90;
  static constexpr MatchCosts kCosts{0.4, 0.1};

  MatchProblem() {
    std::mt19937 random(1);
    for (std::size_t at = 0; at < kExamples; ++at) {
      const bool positive = at % 3 == 0;
      for (std::size_t pattern = 0; pattern < tokens.width(); ++pattern)
        tokens[at][pattern] = 5 * pattern + random() % 4 + positive;
      examples.push_back({tokens[at], 4, 1, static_cast<std::uint32_t>(1 + at % 2), positive});
    }
  }

  static double score_of(const MatchExample& example, const MatchSolution& solution) {
    double score = solution.bias;
    for (const std::uint32_t token : example.tokens) score += solution.weights[token];
    return score;
  }

  Matrix<std::uint32_t> tokens{3, kExamples};
  std::vector<MatchExample> examples;
};

TEST_F(MatchProblem, AgreesWithLibsvmOnALinearKernel) {
  Matrix<float> flows(kTokens + kExamples);
  Matrix<float> probes(kTokens + kExamples, kExamples);
  std::vector<double> labels;
  for (std::size_t at = 0; at < kExamples; ++at) {
    for (const std::uint32_t token : examples[at].tokens) probes[at][token] = 1;
    for (std::size_t copy = 0; copy < examples[at].flows; ++copy) {
      flows.push_back(probes[at]);
      flows[labels.size()][kTokens + at] = 1;
      labels.push_back(examples[at].positive ? 1 : -1);
    }
  }
  int positive_label = 1;
  double weight = kCosts.positive / kCosts.negative;
  svm_parameter parameters = gaussian_parameters(1, kCosts.negative);
  parameters.kernel_type = LINEAR;
  parameters.eps = 1e-7;
  parameters.nr_weight = 1;
  parameters.weight_label = &positive_label;
  parameters.weight = &weight;
  LibsvmPoints points(flows);
  const auto reference = points.train(labels, parameters);

  const MatchSolution solution = solve_match(examples, kTokens, kCosts, 1e-4);
  const LibsvmPoints probe_nodes(probes);
  for (std::size_t at = 0; at < kExamples; ++at)
    ASSERT_NEAR(score_of(examples[at], solution), libsvm_value(*reference, probe_nodes[at]), 1e-3);
}

TEST_F(MatchProblem, EachNuBoundsItsOwnClass) {
  // With no token of its own, an example scores as any flow like it would.
  for (MatchExample& example : examples) example = {example.tokens, 3, 0, 1, example.positive};
  const MatchSolution solution = solve_match(examples, kTokens, kCosts, 1e-3);
  for (const bool positive : {true, false}) {
    const auto share_under = [&](double margin) {
      const auto inside = std::ranges::count_if(examples, [&](const MatchExample& example) {
        return example.positive == positive &&
               (positive ? 1 : -1) * score_of(example, solution) < margin;
      });
      return static_cast<double>(inside) / (positive ? 30 : 60);
    };
    const double nu = positive ? solution.nu_positive : solution.nu_negative;
    EXPECT_GT(share_under(0.99), 0);
    EXPECT_LE(share_under(0.99), nu);
    EXPECT_GE(share_under(1.01), nu);
  }
}

// A few examples of unlike weights, often with all multipliers at a bound.
TEST(MatchSolver, ConvergesOnTinyAndContradictoryProblems) {
  const std::array<std::uint32_t, 4> tokens{0, 1, 2, 3};
  std::mt19937 random(1);
  for (int problem = 0; problem < 3000; ++problem) {
    std::vector<MatchExample> examples(2 + random() % 8);
    for (std::size_t at = 0; at < examples.size(); ++at) {
      const auto shared = std::span(tokens).subspan(random() % 3, random() % 3);
      const auto own = static_cast<float>(random() % 2 * 40);
      examples[at] = {shared, static_cast<float>(shared.size()) + own, own,
                      static_cast<std::uint32_t>(1 + random() % 60), at % 3 == 0};
    }
    const double cost = problem % 2 == 0 ? 0.01 : 0.3;
    ASSERT_NO_THROW(solve_match(examples, tokens.size(), {cost, cost})) << problem;
  }
}

TEST(GaussianSum, AgreesWithLibsvmOnEveryInstructionSet) {
  const TwoNuProblem problem = clouds(120, 200);
  LibsvmPoints points(problem.points);
  const auto machine = points.train(labels_of(problem), gaussian_parameters(0.8, 2));
  SupportVectors vectors{.sigma = 0.8F};
  for (int vector = 0; vector < machine->l; ++vector) {
    vectors.coefficients.push_back(static_cast<float>(machine->sv_coef[0][vector]));
    for (const float value : problem.points[machine->sv_indices[vector] - 1])
      vectors.coordinates.push_back(value);
  }
  const GaussianSum sum(vectors, kAxes);
  Matrix<float> probes = clouds(100, 100, 3).points;
  probes.push_back(std::array{1e6F, -1e6F, 0.0F});
  const LibsvmPoints probe_nodes(probes);

  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    double worst = 0;
    for (std::size_t probe = 0; probe < probes.size(); ++probe) {
      worst = std::max(worst, std::abs(sum.at(probes[probe]) - machine->rho[0] -
                                       libsvm_value(*machine, probe_nodes[probe])));
    }
    std::cout << hwy::TargetName(target) << " differs by at most " << worst << '\n';
    EXPECT_LT(worst, 2e-5) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace flowsieve::test
