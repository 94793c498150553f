#include "models/statistics/live_rate.h"

#include <algorithm>
#include <cmath>

namespace flowsieve {
namespace {

constexpr std::array kOddsRatios{1.25, 2.0, 3.0, 6.0, 20.0};
constexpr std::size_t kTypicalBet = 2;

double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

double log_beta(double a, double b) {
  int sign = 0;
  return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

}  // namespace

LiveRate::LiveRate(double limit, double risk, double burst_factor)
    : limit_(limit),
      threshold_(-std::log(risk)),
      weight_(1 / (2 * std::max(burst_factor, 1.0) - 1)) {
  for (std::size_t at = 0; at < bets_.size(); ++at) {
    const double loss = -std::log1p(limit * (kOddsRatios[at] - 1));
    bets_[at] = {weight_ * (loss + std::log(kOddsRatios[at])), weight_ * loss, -HUGE_VAL};
  }
}

// One unit of capital is staked over all time: half before the first flow, and a little before each
// later one, so that a bet is always fresh. Wealth is a supermartingale while the limit holds.
void LiveRate::add(bool error) {
  const double age = static_cast<double>(total_.trials) + 1 / limit_;
  const double share = (total_.trials == 0 ? 0.5 : 0) + 0.5 / (limit_ * age * (age + 1));
  const double stake = std::log(share / static_cast<double>(bets_.size()));
  for (Bet& bet : bets_) bet.wealth = log_sum(bet.wealth, stake) + (error ? bet.gain : bet.loss);

  for (Count* tally : {&total_, &recent_}) {
    ++tally->trials;
    tally->events += error;
  }
  const Bet& typical = bets_[kTypicalBet];
  const auto right = static_cast<double>(recent_.trials - recent_.events);
  if (static_cast<double>(recent_.events) * typical.gain + right * typical.loss < 0) recent_ = {};
}

bool LiveRate::broken(double outstanding_flows) const {
  double wealth = 0;
  for (const Bet& bet : bets_) {
    wealth += std::exp(std::min(bet.wealth + outstanding_flows * bet.loss - threshold_, 0.0));
  }
  return wealth >= 1;
}

// Robbins's mixture: the likelihood under a beta prior that is centred on the limit, over that
// under `rate`.
double LiveRate::evidence_against(double rate) const {
  const double errors = weight_ * static_cast<double>(total_.events);
  const double right = weight_ * static_cast<double>(total_.trials - total_.events);
  const double prior_errors = 0.5;
  const double prior_right = prior_errors * (1 - limit_) / limit_;
  return log_beta(prior_errors + errors, prior_right + right) -
         log_beta(prior_errors, prior_right) - errors * std::log(rate) - right * std::log1p(-rate);
}

Interval LiveRate::range() const {
  if (total_.trials == 0) return {};
  const double seen = total_.rate();
  const auto edge_towards = [&](double outside) {
    double inside = seen;
    for (int step = 0; step < 40 && inside != outside; ++step) {
      const double middle = (inside + outside) / 2;
      (evidence_against(middle) < threshold_ ? inside : outside) = middle;
    }
    return outside;
  };
  return {edge_towards(0), edge_towards(1)};
}

}  // namespace flowsieve
