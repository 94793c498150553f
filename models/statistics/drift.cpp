#include "models/statistics/drift.h"

#include <numeric>

namespace flowsieve {
namespace {

constexpr double kFewestFlowsToCompare = 500;
constexpr double kFewestFlowsToAge = 4000;
constexpr std::chrono::minutes kHalfLife{1};

// The mean of Kolmogorov's distribution: what two samples of one population differ by.
constexpr double kChanceDistance = 0.87;

double flows_in(const auto& histogram) {
  return std::accumulate(histogram.begin(), histogram.end(), 0.0);
}

// The Kolmogorov-Smirnov distance, less what chance explains.
double distance_between(const std::vector<double>& now, const std::vector<std::uint64_t>& then) {
  const double flows_now = flows_in(now);
  const double flows_then = flows_in(then);
  if (flows_now == 0 || flows_then == 0) return flows_now < 1 ? 0 : 1 - 1 / std::sqrt(flows_now);
  double gap = 0;
  double widest = 0;
  for (std::size_t bin = 0; bin < now.size(); ++bin) {
    gap += now[bin] / flows_now - static_cast<double>(then[bin]) / flows_then;
    widest = std::max(widest, std::abs(gap));
  }
  return std::max(0.0, widest - kChanceDistance * std::sqrt(1 / flows_now + 1 / flows_then));
}

}  // namespace

DriftMeter::DriftMeter(Baseline baseline, const ClassNames& names)
    : baseline_(std::move(baseline)), recent_(names.size(), Histogram(baseline_.bins)) {
  std::erase_if(baseline_.classes, [&](const ScoreCounts& own) { return !names.find(own.name); });
  for (const ScoreCounts& counts : baseline_.classes) ids_.push_back(*names.find(counts.name));
}

void DriftMeter::age(Instant now) {
  if (!aged_) aged_ = now;
  if (now - *aged_ < kHalfLife || flows_ < kFewestFlowsToAge) return;
  aged_ = now;
  flows_ /= 2;
  for (Histogram& histogram : recent_) {
    for (double& flows : histogram) flows /= 2;
  }
}

Drift DriftMeter::measure() const {
  const bool enough = flows_ >= kFewestFlowsToCompare;
  Drift drift{.flows = flows_, .unknown_share = flows_in(recent_.front()) / std::max(flows_, 1.0)};
  double baseline_flows = 0;
  for (std::size_t at = 0; at < ids_.size(); ++at) {
    const auto& [name, then] = baseline_.classes[at];
    const Histogram& now = recent_[index_of(ids_[at])];
    drift.scores.push_back({name, enough ? distance_between(now, then) : 0});
    drift.overall += drift.scores.back().distance * flows_in(now) / std::max(flows_, 1.0);
    baseline_flows += flows_in(then);
    if (ids_[at] == ClassId::kUnknown) drift.baseline_unknown_share = flows_in(then);
  }
  drift.baseline_unknown_share /= std::max(baseline_flows, 1.0);
  if (enough) {
    drift.overall =
        std::max(drift.overall, std::abs(drift.unknown_share - drift.baseline_unknown_share));
  }
  return drift;
}

}  // namespace flowsieve
