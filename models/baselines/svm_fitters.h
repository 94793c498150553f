// The standard methods that come from LIBLINEAR and LIBSVM.
#pragma once

#include "models/baselines/training_set.h"

namespace flowsieve {

Predictor fit_logistic_regression(const TrainingSet& set);
Predictor fit_multiclass_svm(const TrainingSet& set);

}  // namespace flowsieve
