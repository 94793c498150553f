// Feature selection for the Gaussian kernel: which features, on which scale, with what weight.
#pragma once

#include <span>
#include <vector>

#include "models/training/stages.h"

namespace flowsieve {

// Adds, step by step, the axis that most often makes a tuning flow's nearest neighbour one of its
// own class. That ranks axes much as an SVM would, at a thousandth of the cost.
// The candidates are the first of the profiles' columns.
std::vector<Axis> select_axes(const Profiles& profiles, std::span<const std::string> candidates,
                              const Task& task, const TrainingContext& context,
                              const std::function<void(double share_done)>& progress);

// Every feature of rhythm, each with the same spread among those rows. Calls differ more between
// programs than any recording shows, so a stage should not lean on the few that suit one.
std::vector<Axis> rhythm_axes(const Profiles& profiles, const Rows& rows);

}  // namespace flowsieve
