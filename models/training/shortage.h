#pragma once

#include <span>

#include "models/training/split.h"
#include "models/training/task.h"

namespace flowsieve {

// Throws TooFewFlows, saying how many more of which class it takes, if some limit could not be
// certified even by a stage that makes no mistake.
void require_enough_flows(std::span<const Task> tasks, const Split& split, double risk);

}  // namespace flowsieve
