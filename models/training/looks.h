// Fits the stages of every look, with the kernel that was asked for or that does better.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/training/stages.h"

namespace flowsieve {

struct FittedLook {
  Look packets = 0;
  Kernel kernel{};
  std::vector<Axis> axes;
  std::vector<Pattern> patterns;
  Profiles profiles;

  // For each spec of each task, one task after another. None where it has no stage at this look.
  std::vector<std::optional<StageFits>> fits;
};

// The windows in rising order, and then rhythm if a class is named by that. The first task is that
// of the classes; any other has a stage at the first look alone.
std::vector<FittedLook> fit_looks(const TrainingContext& context, std::span<const Task> tasks);

}  // namespace flowsieve
