// How good a stage is at its best threshold, by the measure that its limits call for.
#pragma once

#include <span>

#include "models/training/stage_specs.h"

namespace flowsieve {

struct TunedThreshold {
  Level level = kNaturalLevel;
  double objective = 0;
};

// Finds the level with the least objective, which depends on the stage's limits.
// FAR limits: the Neyman-Pearson risk, the miss rate plus each excess over its limit.
// FDR limits: learning to satisfy, the fewest mistakes among thresholds that meet them all.
// No limits: 1 − F1.
// Limits count as `tightening` times their value. Of equal thresholds, the SVM's own is preferred.
TunedThreshold best_threshold(const StageSpec& spec, std::span<const Trial> trials, Level loosest,
                              double tightening = 1);

}  // namespace flowsieve
