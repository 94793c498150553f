#include "models/training/risk.h"

#include <algorithm>
#include <cmath>

namespace flowsieve {
namespace {

// Firing on nothing meets every limit at a risk of 1, so this is never chosen.
constexpr double kUnsatisfied = 2;

// A threshold that strays from the SVM's own must earn it, lest it follow the noise of a few flows.
constexpr double kRiskPerLevel = 0.005 / kLevelsPerUnit;

class RiskCurve {
 public:
  RiskCurve(const Goal& goal, std::span<const Trial> trials, double tightening)
      : constraints_(goal.constraints),
        tightening_(tightening),
        hits_(recall_curve(goal.label, trials)),
        false_alarms_(error_curve({.called = goal.label}, trials)) {
    for (const Constraint& constraint : constraints_)
      errors_.push_back(error_curve(constraint, trials));
  }

  double at(Level level) const {
    const auto positives = static_cast<double>(std::max<std::uint64_t>(hits_[level].trials, 1));
    const auto hits = static_cast<double>(hits_[level].events);
    const auto false_alarms = static_cast<double>(false_alarms_[level].events);
    if (constraints_.empty()) return 1 - 2 * hits / (positives + hits + false_alarms);

    double risk = 1 - hits / positives;
    bool satisfying = false;
    for (std::size_t index = 0; index < constraints_.size(); ++index) {
      const double limit = constraints_[index].at_most * tightening_;
      const double excess = std::max(errors_[index][level].rate() - limit, 0.0);
      if (constraints_[index].rate == Rate::kFar) {
        risk += excess / limit;
      } else {
        if (excess > 0) return kUnsatisfied;
        satisfying = true;
      }
    }
    return satisfying ? risk + false_alarms / positives : risk;
  }

 private:
  const std::vector<Constraint>& constraints_;
  double tightening_;
  Curve hits_;
  Curve false_alarms_;
  std::vector<Curve> errors_;
};

}  // namespace

Choice best_threshold(const Goal& goal, std::span<const Trial> trials, Level loosest,
                      double tightening) {
  const RiskCurve curve(goal, trials, tightening);
  Choice best{.risk = HUGE_VAL};
  for (Level level = 0; level <= loosest; ++level) {
    const double risk = curve.at(level) + kRiskPerLevel * std::abs(level - kNaturalLevel);
    if (risk < best.risk) best = {level, risk};
  }
  return best;
}

}  // namespace flowsieve
