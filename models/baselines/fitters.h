// What the standard methods learn from, and what they give back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "models/dataset/matrix.h"

namespace flowsieve {

struct TrainingSet {
  Matrix<float> points;     // in random order
  std::size_t numbers = 0;  // how many coordinates are numbers; the rest, after them, are 0 or 1
  std::vector<int> labels;  // from 0 for the commonest, so that ties go to the commoner class
  std::size_t classes = 0;  // each has a point
  std::uint64_t seed = 1;

  // A class often has several shapes, and a rare one needs a cluster to spare.
  std::size_t clusters() const {
    return std::min(std::max<std::size_t>(2 * classes, 8), labels.size());
  }
};

// Gives a label for each point or, from a clustering, a cluster.
using Predictor = std::function<std::vector<int>(const Matrix<float>& points)>;
using Fitter = Predictor (*)(const TrainingSet& set);

// The index of the greatest value; of equal ones, the first.
int argmax(const auto& values) {
  return static_cast<int>(std::ranges::max_element(values) - std::ranges::begin(values));
}

Predictor point_by_point(auto predict_one) {
  return [predict_one = std::move(predict_one)](const Matrix<float>& points) {
    std::vector<int> labels(points.size());
    for (std::size_t row = 0; row < points.size(); ++row) labels[row] = predict_one(points[row]);
    return labels;
  };
}

inline double squared_distance_between(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  }
  return sum;
}

inline Predictor nearest_centre(Matrix<float> centres) {
  return point_by_point([centres = std::move(centres)](std::span<const float> point) {
    std::vector<double> nearness(centres.size());
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      nearness[centre] = -squared_distance_between(point, centres[centre]);
    }
    return argmax(nearness);
  });
}

// These come from LIBLINEAR and LIBSVM.
Predictor fit_logistic_regression(const TrainingSet& set);
Predictor fit_multiclass_svm(const TrainingSet& set);

// OpenCV's twenty libraries would add half to the start-up of every command, so its methods live in
// a module that `compare` alone loads.
struct OpenCvFitters {
  Fitter tree;
  Fitter forest;
  Fitter neighbours;
  Fitter adaboost;
  Fitter perceptron;
  Fitter k_means;
  Fitter gaussian_mixture;
};

}  // namespace flowsieve
