// Bezdek's fuzzy c-means, with the usual fuzziness of 2.
#pragma once

#include "models/baselines/fitters.h"

namespace flowsieve {

// In proportion to the inverse squares of the distances, and 1 in all.
std::vector<double> memberships(std::span<const float> point, const Matrix<float>& centres);

// Each centre moves to the mean of the points, weighted by their squared memberships.
Matrix<float> fuzzy_step(const Matrix<float>& points, const Matrix<float>& centres);

Predictor fit_fuzzy_c_means(const TrainingSet& set);

}  // namespace flowsieve
