// Clopper-Pearson bounds on a rate. Counts may be fractions, as effective sample sizes are.
#pragma once

#include <cstdint>

namespace flowsieve {

// Each is wrong with a probability of at most `risk`.
double upper_bound(double events, double trials, double risk);
double lower_bound(double events, double trials, double risk);

// The fewest trials, all without an event, whose upper bound is at most `rate`.
std::uint64_t trials_needed(double rate, double risk);

}  // namespace flowsieve
