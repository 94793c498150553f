// Feature selection for the Gaussian kernel: which features, on which scale, with what weight.
#pragma once

#include <span>
#include <vector>

#include "models/training/profiles.h"
#include "models/training/split.h"
#include "models/training/stage_specs.h"

namespace flowsieve {

// Adds, step by step, the axis that most often makes a tuning flow's nearest neighbour one of its
// own class. That ranks axes much as an SVM would, at a thousandth of the cost.
std::vector<Axis> select_axes(const Profiles& profiles, std::span<const ClassId> labels,
                              std::span<const StageSpec> specs, const Split& split,
                              const TrainOptions& options,
                              const std::function<void(double share_done)>& progress);

}  // namespace flowsieve
