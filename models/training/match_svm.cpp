#include "models/training/match_svm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

namespace flowsieve {
namespace {

// Coordinate descent on the dual (Hsieh et al., ICML 2008). A free bias adds the constraint that
// both classes' multipliers have the same sum, which the method of multipliers meets: imbalance is
// penalised, and after each pass the bias takes over what the penalty did.
class MatchSolver {
 public:
  MatchSolver(std::span<const MatchExample> examples, std::size_t tokens, MatchCosts costs)
      : examples_(examples), costs_(costs), multipliers_(examples.size()), weights_(tokens) {}

  MatchSolution solve(double tolerance) {
    constexpr int kMostPasses = 100'000;
    constexpr int kMostFreshStarts = 100;
    int fresh_starts = 0;
    std::vector<std::uint32_t> active;
    double resting_from = HUGE_VAL;
    bool settled = true;
    for (int pass = 0; pass < kMostPasses; ++pass) {
      // Examples that were dropped cannot check the bias. So they come back when no other can move,
      // and stay if it keeps swinging.
      const bool over_all = settled || active.empty() || fresh_starts > kMostFreshStarts;
      if (over_all) {
        ++fresh_starts;
        active.resize(examples_.size());
        std::iota(active.begin(), active.end(), 0);
      }
      const double violation = improve(active, resting_from);
      resting_from = std::max(violation / 2, tolerance);
      settled = violation < tolerance && is_balanced(tolerance);
      if (settled && over_all && keeps_nu_bounds(2 * tolerance))
        return {weights_, bias_ + kPenalty * imbalance_, nu_of(true), nu_of(false)};
    }
    throw std::runtime_error(
        "the solver of the match kernel did not converge; try --kernel gaussian");
  }

 private:
  static constexpr double kPenalty = 4;

  double bound_of(const MatchExample& example) const {
    return (example.positive ? costs_.positive : costs_.negative) * example.flows;
  }

  // By how much an example's score is clear of the margin.
  double slack_of(std::size_t at) const {
    const MatchExample& example = examples_[at];
    std::array<float, 4> sums{};  // apart, so that the additions need not wait for each other
    std::size_t next = 0;
    for (; next + sums.size() <= example.tokens.size(); next += sums.size()) {
      for (std::size_t lane = 0; lane < sums.size(); ++lane)
        sums[lane] += weights_[example.tokens[next + lane]];
    }
    for (const std::uint32_t token : example.tokens.subspan(next)) sums[0] += weights_[token];
    const double score = sums[0] + sums[1] + sums[2] + sums[3] + bias_ + kPenalty * imbalance_;
    return (example.positive ? score : -score) + example.own_tokens * multipliers_[at] - 1;
  }

  // One pass in random order. It drops the examples that rest at a bound, this far from leaving
  // it, and gives the worst violation of optimality that it met.
  double improve(std::vector<std::uint32_t>& active, double resting_from) {
    constexpr std::size_t kLookahead = 4;
    std::ranges::shuffle(active, random_);
    double worst = 0;
    std::size_t kept = 0;
    for (std::size_t place = 0; place < active.size(); ++place) {
      if (place + 2 * kLookahead < active.size()) {
        __builtin_prefetch(&examples_[active[place + 2 * kLookahead]]);
        const auto tokens = examples_[active[place + kLookahead]].tokens;
        for (std::size_t token = 0; token < tokens.size(); token += 16)
          __builtin_prefetch(&tokens[token]);
      }
      const std::uint32_t at = active[place];
      const MatchExample& example = examples_[at];
      const double slack = slack_of(at);
      const double old = multipliers_[at];
      const bool rests = slack > 0 ? old == 0 : old == bound_of(example);
      if (!rests || std::abs(slack) < resting_from) active[kept++] = at;
      if (rests) continue;
      worst = std::max(worst, std::abs(slack));
      multipliers_[at] =
          std::clamp(old - slack / (example.self_match + kPenalty), 0.0, bound_of(example));
      const double step = example.positive ? multipliers_[at] - old : old - multipliers_[at];
      for (const std::uint32_t token : example.tokens) weights_[token] += static_cast<float>(step);
      imbalance_ += step;
    }
    active.resize(kept);
    bias_ += kPenalty * imbalance_;
    return worst;
  }

  bool is_balanced(double tolerance) const {
    return kPenalty * std::abs(imbalance_) < tolerance / 4;
  }

  // The flows of one class, each weighed by what `weight_of` gives for its example, as a share.
  double share_of(bool positive, auto weight_of) const {
    double part = 0;
    double flows = 0;
    for (std::size_t at = 0; at < examples_.size(); ++at) {
      if (examples_[at].positive != positive) continue;
      part += examples_[at].flows * weight_of(at);
      flows += examples_[at].flows;
    }
    return part / flows;
  }

  double nu_of(bool positive) const {
    return share_of(positive,
                    [&](std::size_t at) { return multipliers_[at] / bound_of(examples_[at]); });
  }

  // From the scores alone: ν lies between the shares inside the margin and not clear of it.
  bool keeps_nu_bounds(double tolerance) const {
    constexpr double kRounding = 1e-9;
    std::vector<double> slacks(examples_.size());
    for (std::size_t at = 0; at < slacks.size(); ++at) slacks[at] = slack_of(at);
    return std::ranges::all_of(std::array{true, false}, [&](bool positive) {
      const auto share_under = [&](double most) {
        return share_of(positive, [&](std::size_t at) { return slacks[at] < most; });
      };
      const double nu = nu_of(positive);
      return share_under(-tolerance) <= nu + kRounding && nu <= share_under(tolerance) + kRounding;
    });
  }

  std::span<const MatchExample> examples_;
  MatchCosts costs_;
  std::vector<double> multipliers_;
  std::vector<float> weights_;
  double bias_ = 0;
  double imbalance_ = 0;  // the positives' multipliers, less the negatives'
  std::minstd_rand random_;
};

}  // namespace

MatchSolution solve_match(std::span<const MatchExample> examples, std::size_t tokens,
                          MatchCosts costs, double tolerance) {
  return MatchSolver(examples, tokens, costs).solve(tolerance);
}

}  // namespace flowsieve
