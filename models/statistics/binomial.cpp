#include "models/statistics/binomial.h"

#include <cmath>

#include <boost/math/special_functions/beta.hpp>

namespace flowsieve {

double upper_bound(double events, double trials, double risk) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  if (events >= trials) return 1;
  return boost::math::ibetac_inv(events + 1, trials - events, risk, InDoubles{});
}

double lower_bound(double events, double trials, double risk) {
  return 1 - upper_bound(trials - events, trials, risk);
}

std::uint64_t trials_needed(double rate, double risk) {
  return static_cast<std::uint64_t>(std::ceil(std::log(risk) / std::log1p(-rate)));
}

Interval interval_of(Count count) {
  constexpr double kTail = 0.025;
  const auto events = static_cast<double>(count.events);
  const auto trials = static_cast<double>(count.trials);
  return {lower_bound(events, trials, kTail), upper_bound(events, trials, kTail)};
}

}  // namespace flowsieve
