// The match kernel is linear in its tokens, so a stage is fitted on all flows at once.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/unordered_map.hpp>

#include "models/chain/encoding.h"
#include "models/training/learner.h"
#include "models/training/match_svm.h"

namespace flowsieve {
namespace {

// The last costs suit tens of thousands of flows. With few, they would leave all scores near the
// bias, so the others go first.
constexpr std::array kCostCandidates{MatchCosts{0.3, 0.3}, MatchCosts{0.03, 0.06},
                                     MatchCosts{0.01, 0.01}};
constexpr std::size_t kManyExamples = 10'000;
constexpr double kLeastImprovementToSwitch = 0.01;

// Smaller weights would make up most of a model, and change next to nothing.
constexpr long kLeastWeight = 6;

class MatchLearner final : public Learner {
 public:
  MatchLearner(const Profiles& profiles, std::span<const Pattern> patterns,
               std::span<const Row> training)
      : tokens_(patterns.size(), profiles.size()), encodings_(profiles.size()) {
    const Tokenizer tokenizer(patterns, profiles.columns);
    for (Profile profile = 0; profile < profiles.size(); ++profile)
      tokenizer.tokenize(profiles.features[profile], tokens_[profile]);
    collect_vocabulary(thinned(profiles, profiles.of(training)));
    boost::unordered_map<std::uint32_t, std::uint32_t> numbers;
    for (const std::uint32_t token : vocabulary_) numbers.emplace(token, numbers.size());
    for (Profile profile = 0; profile < profiles.size(); ++profile) encode(profile, numbers);
  }

  StageFits learn(const StageProblem& stage) const override {
    Fit best;
    double least_objective = HUGE_VAL;
    MatchCosts best_costs{};
    const bool many =
        stage.fitting.positives.size() + stage.fitting.negatives.size() >= kManyExamples;
    for (const auto& costs : std::span(kCostCandidates).last(many ? 1 : kCostCandidates.size())) {
      Fit candidate = fit(stage.fitting, costs);
      const double objective = stage.objective(candidate);
      if (objective > least_objective - kLeastImprovementToSwitch) continue;
      best = std::move(candidate);
      least_objective = objective;
      best_costs = costs;
    }
    return {best, stage.refitting ? fit(*stage.refitting, best_costs) : best};
  }

 private:
  // The tokens that more than one example has, the most common first so that they share cache
  // lines.
  void collect_vocabulary(std::span<const Profile> examples) {
    std::vector<std::uint32_t> all;
    for (const Profile profile : examples)
      all.insert(all.end(), tokens_[profile].begin(), tokens_[profile].end());
    std::ranges::sort(all);
    std::vector<std::pair<std::ptrdiff_t, std::uint32_t>> counted;
    for (auto first = all.begin(); first != all.end();) {
      const auto last =
          std::find_if(first, all.end(), [&](std::uint32_t token) { return token != *first; });
      if (last - first > 1) counted.emplace_back(last - first, *first);
      first = last;
    }
    std::ranges::sort(counted, std::greater{});
    for (const auto& [count, token] : counted) vocabulary_.push_back(token);
  }

  // Replaces a profile's tokens by their places in the vocabulary.
  void encode(Profile profile, const boost::unordered_map<std::uint32_t, std::uint32_t>& numbers) {
    const std::span<std::uint32_t> all = tokens_[profile];
    std::size_t known = 0;
    for (const std::uint32_t token : all) {
      if (const auto entry = numbers.find(token); entry != numbers.end())
        all[known++] = entry->second;
    }
    const std::span<std::uint32_t> shared = all.first(known);
    std::ranges::sort(shared);
    const auto own = static_cast<float>(all.size() - known);
    float self_match = own;
    for (std::size_t at = 0, first = 0; at < known; ++at) {
      if (shared[at] != shared[first]) first = at;
      self_match += static_cast<float>(2 * (at - first) + 1);  // n repeats add up to n²
    }
    encodings_[profile] = {shared, self_match, own};
  }

  std::vector<MatchExample> merged(const Examples& examples) const {
    std::vector<MatchExample> all;
    for (const bool positive : {true, false}) {
      std::vector<std::uint32_t> flows(encodings_.size());
      for (const Profile profile : positive ? examples.positives : examples.negatives)
        ++flows[profile];
      for (Profile profile = 0; profile < flows.size(); ++profile) {
        if (flows[profile] == 0) continue;
        MatchExample& example = all.emplace_back(encodings_[profile]);
        example.flows = flows[profile];
        example.positive = positive;
      }
    }
    return all;
  }

  Fit fit(const Examples& examples, MatchCosts costs) const {
    const MatchSolution solution = solve_match(merged(examples), vocabulary_.size(), costs);
    Fit fit;
    fit.stage.bias = static_cast<float>(solution.bias);
    TokenWeights& kept = fit.stage.match.emplace(
        TokenWeights{.cost_positive = static_cast<float>(costs.positive),
                     .cost_negative = static_cast<float>(costs.negative),
                     .nu_positive = static_cast<float>(solution.nu_positive),
                     .nu_negative = static_cast<float>(solution.nu_negative)});
    std::vector<std::int16_t> weights(vocabulary_.size());
    for (std::size_t entry = 0; entry < vocabulary_.size(); ++entry) {
      const long weight = std::clamp<long>(std::lround(solution.weights[entry] / kWeightUnit),
                                           INT16_MIN, INT16_MAX);
      if (std::abs(weight) < kLeastWeight) continue;
      weights[entry] = static_cast<std::int16_t>(weight);
      kept.tokens.push_back(vocabulary_[entry]);
      kept.weights.push_back(weights[entry]);
    }
    for (const MatchExample& profile : encodings_) {
      std::int32_t sum = 0;
      for (const std::uint32_t token : profile.tokens) sum += weights[token];
      fit.levels.push_back(level_of(static_cast<float>(sum) * kWeightUnit + fit.stage.bias));
    }
    return fit;
  }

  std::vector<std::uint32_t> vocabulary_;
  Matrix<std::uint32_t> tokens_;         // by profile
  std::vector<MatchExample> encodings_;  // likewise; they refer to `tokens_`
};

}  // namespace

std::unique_ptr<Learner> match_learner(const Profiles& profiles, std::span<const Pattern> patterns,
                                       std::span<const Row> training) {
  return std::make_unique<MatchLearner>(profiles, patterns, training);
}

}  // namespace flowsieve
