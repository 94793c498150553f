#pragma once

#include "models/baselines/training_set.h"

namespace flowsieve {

// Where to cut a coordinate into bins, in rising order, by Fayyad and Irani's rule: split where the
// classes' entropy falls most, for as long as the fall pays for describing the cut.
std::vector<float> entropy_cuts(const TrainingSet& set, std::size_t axis);

}  // namespace flowsieve
