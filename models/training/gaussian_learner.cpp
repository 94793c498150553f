// LIBSVM's time grows with the square of its input, so each stage is fitted on a sample: some of
// its positives, the negatives that look most like them, and some of the other negatives.
#include <algorithm>
#include <random>
#include <ranges>

#include "models/chain/encoding.h"
#include "models/chain/kernel_sums.h"
#include "models/training/gaussian_svm.h"
#include "models/training/learner.h"

namespace flowsieve {
namespace {

constexpr std::size_t kMostPositives = 1500;
constexpr std::size_t kMostHardNegatives = 2000;
constexpr std::size_t kMostOtherNegatives = 1500;

// While support vectors add more than this to the objective, the search goes round again.
constexpr double kHighVectorPenalty = 0.03;
constexpr int kMostRounds = 3;

// Far from all training data a score is the bias. Thresholds stay this far above it, so that what
// was never seen comes out unknown.
constexpr float kLeastKernelSum = 0.1F;

constexpr double kFirstSigma = 0.6;
constexpr double kLeastNu = 0.002;
constexpr double kMostNu = 0.8;

// The search multiplies or divides a setting by each of these for as long as that helps.
constexpr std::array kMoves{TwoNuSetting{1, 1, 1.6}, TwoNuSetting{1.6, 1.6, 1},
                            TwoNuSetting{2, 1, 1}};
constexpr int kMostStepsPerMove = 4;

struct Candidate {
  Fit fit;
  std::vector<float> scores;
  TwoNuSetting setting;  // with the ν reached
  double cost = 1;
  double objective = 0;
};

std::optional<TwoNuSetting> moved(TwoNuSetting setting, const TwoNuSetting& move, bool up) {
  const auto apply = [&](double value, double factor) {
    return up ? value * factor : value / factor;
  };
  const auto in_range = [&](double nu, double factor) {
    return factor == 1 || (up ? nu <= kMostNu : nu >= kLeastNu);
  };
  setting = {apply(setting.nu_positive, move.nu_positive),
             apply(setting.nu_negative, move.nu_negative), apply(setting.sigma, move.sigma)};
  if (!in_range(setting.nu_positive, move.nu_positive) ||
      !in_range(setting.nu_negative, move.nu_negative)) {
    return std::nullopt;
  }
  return setting;
}

class GaussianLearner final : public Learner {
 public:
  GaussianLearner(const Profiles& profiles, std::span<const Axis> axes, bool outliers_unknown,
                  double vectors_per_point)
      : points_(axes.size(), profiles.size()),
        outliers_unknown_(outliers_unknown),
        penalty_per_vector_(0.01 / vectors_per_point) {
    const Embedding embedding(axes, profiles.columns);
    for (Profile profile = 0; profile < profiles.size(); ++profile) {
      embedding.embed(profiles.features[profile], points_[profile]);
    }
  }

  StageFits learn(const StageProblem& stage) const override {
    const Candidate pilot = run_on_all(first_guess(sample(stage.fitting, {}, stage.seed)));
    const auto attempt = [&](bool purify) {
      TwoNuProblem problem =
          sample(purify ? purified(stage.fitting) : stage.fitting, pilot.scores, stage.seed);
      return std::pair{scored(first_guess(problem), stage), std::move(problem)};
    };
    const auto [whole, whole_problem] = attempt(false);
    const auto [pure, pure_problem] = attempt(true);
    const bool purify = pure.objective < whole.objective;
    const Candidate best = run_on_all(purify ? search(pure, pure_problem, stage)
                                             : search(whole, whole_problem, stage));
    if (!stage.refitting) return {best.fit, best.fit};

    // Negatives that the pilot fit took for positives must stay in the sample, or the refit would
    // take them for positives again.
    std::vector<float> hardness = best.scores;
    std::ranges::transform(hardness, pilot.scores, hardness.begin(), std::ranges::max);
    const TwoNuProblem problem =
        sample(purify ? purified(*stage.refitting) : *stage.refitting, hardness, stage.seed);
    return {best.fit, run_on_all(solve(problem, best.setting, {.first_cost = best.cost})).fit};
  }

 private:
  // The hinge loss gives a profile that is mostly positive the same score as one that is wholly so.
  // Under a tight limit it can pay to leave out the positives whose profile is often negative.
  Examples purified(const Examples& examples) const {
    std::vector<int> lead(points_.size());
    for (const Profile profile : examples.positives) lead[profile] += 1;
    for (const Profile profile : examples.negatives) lead[profile] -= 2;
    Examples pure = examples;
    std::erase_if(pure.positives, [&](Profile profile) { return lead[profile] < 0; });
    return pure.positives.empty() ? examples : pure;
  }

  TwoNuProblem sample(Examples examples, std::span<const float> hardness,
                      std::uint64_t seed) const {
    std::mt19937_64 random(seed);
    auto& [positives, negatives] = examples;
    std::ranges::shuffle(positives, random);
    positives.resize(std::min(positives.size(), kMostPositives));
    const std::size_t hard = hardness.empty() ? 0 : std::min(negatives.size(), kMostHardNegatives);
    if (hard > 0) {
      std::ranges::stable_sort(negatives, std::greater{},
                               [&](Profile one) { return hardness[one]; });
    }
    std::ranges::shuffle(std::span(negatives).subspan(hard), random);
    negatives.resize(std::min(negatives.size(), hard + kMostOtherNegatives));

    TwoNuProblem problem{Matrix<float>(points_.width()), positives.size()};
    for (const Profile profile : positives) problem.points.push_back(points_[profile]);
    for (const Profile profile : negatives) problem.points.push_back(points_[profile]);
    return problem;
  }

  // What ν suits a class depends on how much it overlaps the others. One solve finds out.
  Candidate first_guess(const TwoNuProblem& problem) const {
    const auto positives = static_cast<double>(problem.positives);
    const double negatives = static_cast<double>(problem.points.size()) - positives;
    return solve(problem, {negatives, positives, kFirstSigma}, {.most_solves = 1});  // C+ = C− = 1
  }

  double vector_penalty(const Candidate& candidate) const {
    return penalty_per_vector_ *
           static_cast<double>(candidate.fit.stage.gaussian->coefficients.size());
  }

  // Any other profile never fires.
  void run_on(const auto& profiles, Candidate& candidate) const {
    const Stage& stage = candidate.fit.stage;
    const GaussianSum sum(*stage.gaussian, points_.width());
    candidate.scores.resize(points_.size());
    candidate.fit.levels.assign(points_.size(), kNever);
    for (const Profile profile : profiles) {
      candidate.scores[profile] = sum.at(points_[profile]) + stage.bias;
      candidate.fit.levels[profile] = level_of(candidate.scores[profile]);
    }
  }

  Candidate run_on_all(Candidate candidate) const {
    run_on(std::views::iota(Profile{0}, static_cast<Profile>(points_.size())), candidate);
    return candidate;
  }

  Candidate scored(Candidate candidate, const StageProblem& stage) const {
    run_on(stage.judged, candidate);
    candidate.objective = stage.objective(candidate.fit) + vector_penalty(candidate);
    return candidate;
  }

  Candidate search(Candidate best, const TwoNuProblem& problem, const StageProblem& stage) const {
    const auto climb = [&](const TwoNuSetting& move, bool up) {
      int steps = 0;
      for (; steps < kMostStepsPerMove; ++steps) {
        const auto setting = moved(best.setting, move, up);
        if (!setting) break;
        Candidate next = scored(solve(problem, *setting, {.first_cost = best.cost}), stage);
        if (next.objective >= best.objective) break;
        best = std::move(next);
      }
      return steps > 0;
    };
    for (int round = 0; round < kMostRounds; ++round) {
      bool improved = false;
      for (const TwoNuSetting& move : kMoves) improved |= climb(move, true) || climb(move, false);
      if (!improved || vector_penalty(best) < kHighVectorPenalty) break;
    }
    return best;
  }

  Candidate solve(const TwoNuProblem& problem, const TwoNuSetting& setting,
                  const TwoNuSearch& search) const {
    TwoNuSolution solution = solve_two_nu(problem, setting, search);
    Candidate candidate{
        .setting = {solution.vectors.nu_positive, solution.vectors.nu_negative, setting.sigma},
        .cost = solution.cost};
    Fit& fit = candidate.fit;
    if (outliers_unknown_) {
      fit.loosest = std::max<Level>(level_of(solution.bias + kLeastKernelSum), 1) - 1;
    }
    fit.stage.bias = solution.bias;
    fit.stage.gaussian = std::move(solution.vectors);
    return candidate;
  }

  Matrix<float> points_;
  bool outliers_unknown_;
  double penalty_per_vector_;
};

}  // namespace

std::unique_ptr<Learner> gaussian_learner(const Profiles& profiles, std::span<const Axis> axes,
                                          bool outliers_unknown, double vectors_per_point) {
  return std::make_unique<GaussianLearner>(profiles, axes, outliers_unknown, vectors_per_point);
}

}  // namespace flowsieve
