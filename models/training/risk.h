// How good a stage is at its best threshold, by the measure that its limits call for.
#pragma once

#include <span>

#include "models/training/goals.h"

namespace flowsieve {

struct Choice {
  Level level = kNaturalLevel;
  double risk = 0;
};

// FAR limits: the Neyman-Pearson risk, the miss rate plus each excess over its limit.
// FDR limits: learning to satisfy, the fewest mistakes among thresholds that meet them all.
// No limits: 1 − F1.
// Limits count as `tightening` times their value. Of equal thresholds, the SVM's own is preferred.
Choice best_threshold(const Goal& goal, std::span<const Trial> trials, Level loosest,
                      double tightening = 1);

}  // namespace flowsieve
