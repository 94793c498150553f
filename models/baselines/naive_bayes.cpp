#include "models/baselines/naive_bayes.h"

#include <cmath>
#include <numbers>

namespace flowsieve {

NaiveBayes::NaiveBayes(const TrainingSet& set) : curves_(set.points.width(), set.classes) {
  constexpr double kAddedVariance = 1e-9;  // for a number that is constant in some class
  const std::size_t width = set.points.width();
  std::vector<double> counts(set.classes);
  Matrix<double> sums(width, set.classes);
  Matrix<double> squares(width, set.classes);
  for (std::size_t row = 0; row < set.labels.size(); ++row) {
    const int label = set.labels[row];
    ++counts[label];
    for (std::size_t axis = 0; axis < width; ++axis) {
      const double value = set.points[row][axis];
      sums[label][axis] += value;
      squares[label][axis] += value * value;
    }
  }

  for (std::size_t label = 0; label < set.classes; ++label) {
    const double count = counts[label];
    double constant = std::log(count / static_cast<double>(set.labels.size()));
    for (std::size_t axis = 0; axis < set.numbers; ++axis) {
      const double mean = sums[label][axis] / count;
      const double variance =
          std::max(squares[label][axis] / count - mean * mean, 0.0) + kAddedVariance;
      curves_[label][axis] = {.mean = mean, .scale = 1 / (2 * variance)};
      constant -= std::log(2 * std::numbers::pi * variance) / 2;
    }
    for (std::size_t axis = set.numbers; axis < width; ++axis) {
      const double chance = (sums[label][axis] + 1) / (count + 2);
      curves_[label][axis].slope = std::log(chance / (1 - chance));
      constant += std::log(1 - chance);
    }
    constants_.push_back(constant);
  }
}

std::vector<double> NaiveBayes::log_joints(std::span<const float> point) const {
  std::vector<double> joints = constants_;
  for (std::size_t label = 0; label < joints.size(); ++label) {
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      const Curve& curve = curves_[label][axis];
      const double offset = point[axis] - curve.mean;
      joints[label] += curve.slope * point[axis] - curve.scale * offset * offset;
    }
  }
  return joints;
}

Predictor fit_naive_bayes(const TrainingSet& set) {
  return point_by_point([bayes = NaiveBayes(set)](std::span<const float> point) {
    return argmax(bayes.log_joints(point));
  });
}

}  // namespace flowsieve
