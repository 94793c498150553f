#include "models/statistics/curves.h"

#include <algorithm>
#include <cmath>

namespace flowsieve {
namespace {

// Of the trials that `counts`, how many fire at each level.
Curve firing_curve(std::span<const Trial> trials, auto counts) {
  std::vector<std::uint64_t> first_firing(kNever + 1);
  std::uint64_t total = 0;
  for (const Trial& trial : trials) {
    if (!counts(trial.label)) continue;
    ++first_firing[trial.level];
    ++total;
  }
  Curve curve(kNever);
  std::uint64_t fired = 0;
  for (Level level = 0; level < kNever; ++level)
    curve[level] = {fired += first_firing[level], total};
  return curve;
}

// Weighted errors and trials by cluster, with the sums that give their variance at any moment.
class ClusterSums {
 public:
  void add(const Trial& trial, bool as_error, bool as_trial) {
    if (trial.cluster >= clusters_.size()) clusters_.resize(trial.cluster + 1);
    Weights& cluster = clusters_[trial.cluster];
    account(cluster, -1);
    cluster.errors += as_error ? trial.weight : 0;
    cluster.trials += as_trial ? trial.weight : 0;
    account(cluster, 1);
    count_.events += as_error;
    count_.trials += as_trial;
  }

  ClusteredRate estimate() const {
    if (count_.events == 0 || count_.events == count_.trials) return {count_, count_.rate()};
    const double rate = total_.errors / total_.trials;
    if (used_ < 2) return {count_, rate};
    const double spread = errors_squared_ - 2 * rate * products_ + rate * rate * trials_squared_;
    const double variance = spread * used_ / (used_ - 1) / (total_.trials * total_.trials);
    const double independent = rate * (1 - rate) / static_cast<double>(count_.trials);
    // Independent trials exceed 1 by this much from chance alone: one standard error.
    const double chance = std::sqrt(2 / (used_ - 1));
    return {count_, rate, std::max(variance / independent - chance, 1.0)};
  }

 private:
  struct Weights {
    double errors = 0;
    double trials = 0;
  };

  void account(const Weights& cluster, double sign) {
    total_.errors += sign * cluster.errors;
    total_.trials += sign * cluster.trials;
    errors_squared_ += sign * cluster.errors * cluster.errors;
    products_ += sign * cluster.errors * cluster.trials;
    trials_squared_ += sign * cluster.trials * cluster.trials;
    if (cluster.trials > 0) used_ += sign;
  }

  std::vector<Weights> clusters_;
  Count count_;
  Weights total_;
  double errors_squared_ = 0;
  double products_ = 0;
  double trials_squared_ = 0;
  double used_ = 0;
};

}  // namespace

Level level_of(float score) {
  const double level = std::floor((kTopScore - double{score}) * kLevelsPerUnit + 0.5);
  return static_cast<Level>(std::clamp<double>(level, 0, kNever));
}

Curve recall_curve(ClassId label, std::span<const Trial> trials) {
  return firing_curve(trials, [&](ClassId other) { return other == label; });
}

Curve error_curve(const Constraint& constraint, std::span<const Trial> trials) {
  Curve errors = firing_curve(trials, [&](ClassId label) { return constraint.forbids(label); });
  if (constraint.rate == Rate::kFdr) {
    const Curve calls = firing_curve(trials, [](ClassId /*any*/) { return true; });
    for (Level level = 0; level < kNever; ++level) errors[level].trials = calls[level].events;
  }
  return errors;
}

std::vector<ClusteredRate> clustered_error_curve(const Constraint& constraint,
                                                 std::span<const Trial> trials) {
  const bool among_calls = constraint.rate == Rate::kFdr;
  ClusterSums sums;
  std::vector<std::vector<Trial>> firing(kNever);
  for (const Trial& trial : trials) {
    if (!among_calls && constraint.forbids(trial.label)) sums.add(trial, false, true);
    if (trial.level < kNever) firing[trial.level].push_back(trial);
  }
  std::vector<ClusteredRate> curve;
  for (const std::vector<Trial>& newly : firing) {
    for (const Trial& trial : newly) sums.add(trial, constraint.forbids(trial.label), among_calls);
    curve.push_back(sums.estimate());
  }
  return curve;
}

}  // namespace flowsieve
