#pragma once

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// Splits the rows, chooses features, fits a stage for each class, and orders and certifies them.
// The same data and options give the same model, on any number of cores. The data set has rows.
// Throws BadRequest or TooFewFlows before the long work begins.
Model train_model(const Dataset& dataset, const TrainOptions& options);

}  // namespace flowsieve
