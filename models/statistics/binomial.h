// Clopper-Pearson bounds on a rate. Counts may be fractions, as effective sample sizes are.
#pragma once

#include <cstdint>

namespace flowsieve {

struct Count {
  std::uint64_t events = 0;
  std::uint64_t trials = 0;

  double rate() const {
    return trials == 0 ? 0 : static_cast<double>(events) / static_cast<double>(trials);
  }
};

// Each is wrong with a probability of at most `risk`.
double upper_bound(double events, double trials, double risk);
double lower_bound(double events, double trials, double risk);

// The fewest trials, all without an event, whose upper bound is at most `rate`.
std::uint64_t trials_needed(double rate, double risk);

struct Interval {
  double low = 0;
  double high = 1;
};

// Two-sided 95% Clopper-Pearson, which takes flows as independent.
Interval interval_of(Count count);

}  // namespace flowsieve
