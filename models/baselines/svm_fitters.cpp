#include <cmath>
#include <memory>
#include <numbers>

#include <linear.h>

#include "models/baselines/fitters.h"
#include "models/training/gaussian_svm.h"

namespace flowsieve {
namespace {

// LIBLINEAR counts features from 1. The last is a constant, whose weight is the intercept.
std::vector<feature_node> linear_nodes(std::span<const float> point) {
  std::vector<feature_node> nodes;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (point[axis] != 0) nodes.push_back({static_cast<int>(axis + 1), point[axis]});
  }
  nodes.insert(nodes.end(), {{static_cast<int>(point.size() + 1), 1}, {-1, 0}});
  return nodes;
}

// The root of the mean squared distance from the points' centre.
double spread_of(const Matrix<float>& points) {
  const auto count = static_cast<double>(points.size());
  std::vector<double> sums(points.width());
  double squares = 0;
  for (std::size_t row = 0; row < points.size(); ++row) {
    for (std::size_t axis = 0; axis < sums.size(); ++axis) {
      const double value = points[row][axis];
      sums[axis] += value;
      squares += value * value;
    }
  }
  for (const double sum : sums) squares -= sum * sum / count;
  return squares > 0 ? std::sqrt(squares / count) : 1;
}

// On the first `rows` points.
Predictor fit_svm(const TrainingSet& set, std::size_t rows, double sigma) {
  constexpr double kCost = 10;
  Matrix<float> points(set.points.width());
  for (std::size_t row = 0; row < rows; ++row) points.push_back(set.points[row]);
  const auto labels = std::span(set.labels).first(rows);
  const auto examples = std::make_shared<LibsvmPoints>(points);
  const std::shared_ptr<svm_model> machine =
      examples->train({labels.begin(), labels.end()}, gaussian_parameters(sigma, kCost));
  // The machine points into the examples.
  return point_by_point([examples, machine](std::span<const float> point) {
    Matrix<float> alone(point.size());
    alone.push_back(point);
    return static_cast<int>(svm_predict(machine.get(), LibsvmPoints(alone)[0]));
  });
}

// Narrows the kernel for as long as that helps on some points that it is not fitted on.
double best_sigma(const TrainingSet& set) {
  constexpr std::size_t kMostRows = 3000;
  constexpr double kStep = 3;
  const std::size_t end = std::min(set.labels.size(), kMostRows);
  const std::size_t fitted = end - end / 3;
  Matrix<float> others(set.points.width());
  for (std::size_t row = fitted; row < end; ++row) others.push_back(set.points[row]);
  const auto right_with = [&](double sigma) {
    const std::vector<int> calls = fit_svm(set, fitted, sigma)(others);
    std::size_t right = 0;
    for (std::size_t row = fitted; row < end; ++row)
      right += calls[row - fitted] == set.labels[row];
    return right;
  };
  double sigma = spread_of(set.points) / std::numbers::sqrt2;
  for (std::size_t best = right_with(sigma);; sigma /= kStep) {
    const std::size_t right = right_with(sigma / kStep);
    if (right <= best) return sigma;
    best = right;
  }
}

}  // namespace

Predictor fit_logistic_regression(const TrainingSet& set) {
  set_print_string_function([](const char* /*text*/) {});
  std::vector<std::vector<feature_node>> nodes(set.labels.size());
  std::vector<feature_node*> rows(nodes.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    nodes[row] = linear_nodes(set.points[row]);
    rows[row] = nodes[row].data();
  }
  std::vector<double> labels(set.labels.begin(), set.labels.end());
  const problem task{static_cast<int>(rows.size()), static_cast<int>(set.points.width() + 1),
                     labels.data(), rows.data(), -1};
  const parameter parameters{.solver_type = L2R_LR, .eps = 1e-3, .C = 1};
  const std::shared_ptr<model> machine(train(&task, &parameters),
                                       [](model* done) { free_and_destroy_model(&done); });
  return point_by_point([machine](std::span<const float> point) {
    return static_cast<int>(predict(machine.get(), linear_nodes(point).data()));
  });
}

Predictor fit_multiclass_svm(const TrainingSet& set) {
  return fit_svm(set, set.labels.size(), best_sigma(set));
}

}  // namespace flowsieve
