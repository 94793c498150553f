// An error rate that is tested after every flow. An ordinary test, repeated so often, is sure to
// raise a false alarm some day. These tests use martingales, whose chance of ever doing so is
// bounded (Ville's inequality).
#pragma once

#include <array>

#include "models/statistics/binomial.h"

namespace flowsieve {

// The chance that a model which keeps all its limits is ever found to break one.
inline constexpr double kSuspensionRisk = 0.05;

class LiveRate {
 public:
  // Where errors come in bursts, each flow counts for less. The discount is twice what the variance
  // alone calls for, since a rare false alarm comes from the longest bursts.
  LiveRate(double limit, double risk, double burst_factor = 1);

  void add(bool error);

  // Whether the rate has been over the limit since some moment, however long it was kept before,
  // and even if all the outstanding flows turn out to be right.
  bool broken(double outstanding_flows = 0) const;

  // A confidence sequence for the rate over all flows so far. The chance that it is ever wrong is
  // at most `risk`.
  Interval range() const;

  const Count& total() const { return total_; }

  // Since the likeliest moment at which the rate rose.
  const Count& recent() const { return recent_; }

 private:
  // A likelihood-ratio test, written as a bet that the odds of an error are some multiple of the
  // limit's. All in logarithms.
  struct Bet {
    double gain;  // at an error
    double loss;  // at a right call; negative
    double wealth;
  };

  double evidence_against(double rate) const;

  double limit_;
  double threshold_;
  double weight_;
  std::array<Bet, 5> bets_{};
  Count total_;
  Count recent_;
};

}  // namespace flowsieve
