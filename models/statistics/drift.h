// How far recent verdicts lie from those that a model recorded in training. It needs no labels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flow/verdict.h"
#include "models/chain/baseline.h"
#include "models/chain/class_names.h"

namespace flowsieve {

// Drift above this is an alarm. docs/assurance.md has the measurements behind it.
inline constexpr double kDriftAlarm = 0.25;

struct ScoreDrift {
  std::string name;
  double distance = 0;
};

// Each distance is a share of flows, from 0 to 1.
struct Drift {
  double flows = 0;  // in the window
  double unknown_share = 0;
  double baseline_unknown_share = 0;
  std::vector<ScoreDrift> scores;

  // The greater of the change in the unknowns' share, and the mean of `scores` over the flows.
  double overall = 0;
};

class DriftMeter {
 public:
  DriftMeter(Baseline baseline, const ClassNames& names);

  void add(const Verdict& verdict) {
    const std::size_t id = index_of(verdict.class_id);
    if (!verdict.judged() || id >= recent_.size()) return;
    ++recent_[id][baseline_.bin_of(verdict.score)];
    ++flows_;
  }

  // Halves the weight of all flows so far, once a minute and if enough would be left. The window
  // thus spans a few minutes on a busy link, and a few thousand flows on a quiet one.
  void age(Instant now);

  Drift measure() const;

 private:
  using Histogram = std::vector<double>;

  Baseline baseline_;
  std::vector<ClassId> ids_;       // of the baseline's classes
  std::vector<Histogram> recent_;  // by class
  double flows_ = 0;
  std::optional<Instant> aged_;
};

}  // namespace flowsieve
