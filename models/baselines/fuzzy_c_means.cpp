#include "models/baselines/fuzzy_c_means.h"

#include <numeric>
#include <random>

namespace flowsieve {

std::vector<double> memberships(std::span<const float> point, const Matrix<float>& centres) {
  constexpr double kTouching = 1e-30;  // a point on a centre belongs to it alone
  std::vector<double> shares(centres.size());
  for (std::size_t centre = 0; centre < centres.size(); ++centre) {
    shares[centre] = 1 / std::max(squared_distance_between(point, centres[centre]), kTouching);
  }
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;
  return shares;
}

Matrix<float> fuzzy_step(const Matrix<float>& points, const Matrix<float>& centres) {
  const std::size_t width = points.width();
  Matrix<double> sums(width, centres.size());
  std::vector<double> weights(centres.size());
  for (std::size_t row = 0; row < points.size(); ++row) {
    const auto point = points[row];
    const std::vector<double> shares = memberships(point, centres);
    for (std::size_t centre = 0; centre < shares.size(); ++centre) {
      const double weight = shares[centre] * shares[centre];
      weights[centre] += weight;
      for (std::size_t axis = 0; axis < width; ++axis) sums[centre][axis] += weight * point[axis];
    }
  }
  Matrix<float> moved(width, centres.size());
  for (std::size_t centre = 0; centre < centres.size(); ++centre) {
    std::ranges::transform(sums[centre], moved[centre].begin(),
                           [&](double sum) { return static_cast<float>(sum / weights[centre]); });
  }
  return moved;
}

Predictor fit_fuzzy_c_means(const TrainingSet& set) {
  constexpr int kMostSteps = 100;
  constexpr double kSettled = 1e-6;  // the squared moves of all centres
  std::vector<std::size_t> rows(set.labels.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::shuffle(rows, std::mt19937_64(set.seed));
  Matrix<float> centres(set.points.width());
  for (const std::size_t row : rows) {
    // Centres that begin together would never part.
    bool is_new = true;
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      is_new = is_new && !std::ranges::equal(centres[centre], set.points[row]);
    }
    if (is_new) centres.push_back(set.points[row]);
    if (centres.size() == set.clusters()) break;
  }

  double change = kSettled;
  for (int step = 0; step < kMostSteps && change >= kSettled; ++step) {
    Matrix<float> moved = fuzzy_step(set.points, centres);
    change = 0;
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      change += squared_distance_between(moved[centre], centres[centre]);
    }
    centres = std::move(moved);
  }
  return nearest_centre(std::move(centres));
}

}  // namespace flowsieve
