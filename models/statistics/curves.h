// What one stage would do at each of its thresholds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/flow/verdict.h"
#include "models/chain/certificate.h"
#include "models/statistics/binomial.h"

namespace flowsieve {

// Thresholds come from a fixed grid, and a level is a place in it: 0 is the strictest. No threshold
// is exactly ±1, where an SVM puts many scores.
using Level = std::uint16_t;
inline constexpr int kLevelsPerUnit = 256;
inline constexpr int kTopScore = 4;
inline constexpr Level kNever = 6 * kLevelsPerUnit;
inline constexpr Level kNaturalLevel = kTopScore * kLevelsPerUnit;  // the SVM's own boundary

constexpr float threshold_of(Level level) {
  return kTopScore - (static_cast<float>(level) + 0.5F) / kLevelsPerUnit;
}

// The first level at which such a score fires.
Level level_of(float score);

// What one stage does with one flow.
struct Trial {
  ClassId label;
  Level level;  // the first at which it fires; kNever if an earlier stage takes the flow
  std::uint32_t cluster = 0;  // errors may come together within one: an hour, or a client
  float weight = 1;
  bool repeat = false;  // of an earlier trial, so it adds weight but no evidence
};

// A Limit in terms of label ids.
struct Constraint {
  Rate rate = Rate::kFar;
  ClassId called{};
  std::optional<ClassId> truly;
  double at_most = 0;
  bool of_one_client = false;  // all the flows that it rests on are, so clients cannot be compared

  // Whether calling a flow of this label counts against the limit.
  bool forbids(ClassId label) const { return truly ? label == *truly : label != called; }

  // Whether a flow of this label is in the rate's denominator, for a stage that makes no mistake.
  bool rests_on(ClassId label) const {
    return rate == Rate::kFar ? forbids(label) : label == called;
  }
};

// Indexed by level.
using Curve = std::vector<Count>;

Curve recall_curve(ClassId label, std::span<const Trial> trials);
Curve error_curve(const Constraint& constraint, std::span<const Trial> trials);

// An error rate over weighted trials whose errors may cluster.
struct ClusteredRate {
  Count count;  // unweighted
  double rate = 0;
  double dispersion = 1;  // its variance as the clusters show it, over that of independent trials
};

// Indexed by level. A dispersion is never below 1.
std::vector<ClusteredRate> clustered_error_curve(const Constraint& constraint,
                                                 std::span<const Trial> trials);

}  // namespace flowsieve
