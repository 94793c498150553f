// An error rate that is watched without end. An ordinary test, repeated after each flow, is sure to
// cry wolf some day. These rest on martingales, whose risk is for all time (Ville's inequality).
#pragma once

#include <array>
#include <cstdint>

namespace flowsieve {

// The chance that a model which keeps all its limits is ever found to break one.
inline constexpr double kSuspensionRisk = 0.05;

struct ErrorTally {
  std::uint64_t flows = 0;
  std::uint64_t errors = 0;
};

struct RateRange {
  double lower = 0;
  double upper = 1;
};

class LiveRate {
 public:
  // Where errors come in bursts, flows weigh less: by twice what the variance alone calls for,
  // since a test this far out meets the longest bursts.
  LiveRate(double limit, double risk, double burst_factor = 1);

  void add(bool error);

  // Whether the rate has been over the limit since some moment, even if so many more flows turn out
  // right. A long good past does not hide a bad present.
  bool broken(double outstanding_flows = 0) const;

  // Holds the rate over all flows so far, at every moment at once, but for the risk.
  RateRange range() const;

  const ErrorTally& total() const { return total_; }

  // Since the likeliest moment at which the rate rose.
  const ErrorTally& recent() const { return recent_; }

 private:
  // That the odds of an error are some multiple of the limit's. All in logarithms.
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
  ErrorTally total_;
  ErrorTally recent_;
};

}  // namespace flowsieve
