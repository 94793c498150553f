#include "models/training/tuning.h"

#include <algorithm>
#include <cmath>

namespace flowsieve {
namespace {

// Firing on nothing meets every limit with an objective of 1, so this is never chosen.
constexpr double kUnsatisfied = 2;

// Distance from the SVM's own threshold is penalised, so that a few noisy flows cannot move it far.
constexpr double kPenaltyPerLevel = 0.005 / kLevelsPerUnit;

class ObjectiveCurve {
 public:
  ObjectiveCurve(const StageSpec& spec, std::span<const Trial> trials, double tightening)
      : constraints_(spec.constraints),
        tightening_(tightening),
        hits_(recall_curve(spec.label, trials)),
        false_alarms_(error_curve({.called = spec.label}, trials)) {
    for (const Constraint& constraint : constraints_)
      errors_.push_back(error_curve(constraint, trials));
  }

  double at(Level level) const {
    const auto positives = static_cast<double>(std::max<std::uint64_t>(hits_[level].trials, 1));
    const auto hits = static_cast<double>(hits_[level].events);
    const auto false_alarms = static_cast<double>(false_alarms_[level].events);
    if (constraints_.empty()) return 1 - 2 * hits / (positives + hits + false_alarms);

    double objective = 1 - hits / positives;
    bool satisfying = false;
    for (std::size_t index = 0; index < constraints_.size(); ++index) {
      const double limit = constraints_[index].at_most * tightening_;
      const double excess = std::max(errors_[index][level].rate() - limit, 0.0);
      if (constraints_[index].rate == Rate::kFar) {
        objective += excess / limit;
      } else {
        if (excess > 0) return kUnsatisfied;
        satisfying = true;
      }
    }
    return satisfying ? objective + false_alarms / positives : objective;
  }

 private:
  const std::vector<Constraint>& constraints_;
  double tightening_;
  Curve hits_;
  Curve false_alarms_;
  std::vector<Curve> errors_;
};

}  // namespace

TunedThreshold best_threshold(const StageSpec& spec, std::span<const Trial> trials, Level loosest,
                              double tightening) {
  const ObjectiveCurve curve(spec, trials, tightening);
  TunedThreshold best{.objective = HUGE_VAL};
  for (Level level = 0; level <= loosest; ++level) {
    const double objective = curve.at(level) + kPenaltyPerLevel * std::abs(level - kNaturalLevel);
    if (objective < best.objective) best = {level, objective};
  }
  return best;
}

}  // namespace flowsieve
