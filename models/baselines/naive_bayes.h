#pragma once

#include "models/baselines/fitters.h"

namespace flowsieve {

// Numbers are normal within each class, and yes-or-no coordinates are counted with Laplace's rule.
// OpenCV's Bayes classifier is not naive: it fits full covariances.
class NaiveBayes {
 public:
  explicit NaiveBayes(const TrainingSet& set);

  // For each class, the logarithm of its prior times the point's likelihood.
  std::vector<double> log_joints(std::span<const float> point) const;

 private:
  // A coordinate's log-likelihood is `constant - scale * (x - mean)^2 + slope * x`.
  struct Curve {
    double mean = 0;
    double scale = 0;
    double slope = 0;
  };

  std::vector<double> constants_;  // by class: summed, with the prior
  Matrix<Curve> curves_;
};

Predictor fit_naive_bayes(const TrainingSet& set);

}  // namespace flowsieve
