#pragma once

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// The same data and options give the same model, on any number of cores. The data set has rows.
// Throws BadRequest or TooFewFlows before the long work begins.
Model train_model(const Dataset& dataset, const TrainOptions& options);

}  // namespace flowsieve
