#include "models/training/neighbours.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

namespace flowsieve {
namespace {

float squared_distance(const Neighbours::Placement& plane, std::size_t reference,
                       Neighbours::Point query) {
  const float x = plane.x[reference] - query[0];
  const float y = plane.y[reference] - query[1];
  return x * x + y * y;
}

}  // namespace

Neighbours::Placement::Placement(const std::vector<Point>& reference_points,
                                 std::vector<Point> query_points)
    : queries(std::move(query_points)) {
  for (const Point& point : reference_points) {
    x.push_back(point[0]);
    y.push_back(point[1]);
  }
}

Neighbours::Neighbours(const std::vector<std::size_t>& references_by_group,
                       std::vector<std::size_t> queries_by_group)
    : group_starts_{0}, queries_by_group_(std::move(queries_by_group)) {
  std::partial_sum(references_by_group.begin(), references_by_group.end(),
                   std::back_inserter(group_starts_));
  distances_ = Matrix<float>(group_starts_.back(),
                             std::reduce(queries_by_group_.begin(), queries_by_group_.end()));
  // With Gumbel noise on the distances, a reference is the nearest with a probability in proportion
  // to exp(−distance²). So weights count as they do in a Gaussian kernel.
  std::minstd_rand random;
  std::extreme_value_distribution<float> gumbel;
  for (std::size_t query = 0; query < distances_.size(); ++query) {
    std::ranges::generate(distances_[query], [&] { return -gumbel(random); });
  }
}

float Neighbours::nearest(std::size_t query, std::size_t begin, std::size_t end,
                          const Placement& plane, float weight) const {
  const float* so_far = distances_[query].data();
  const Point point = plane.queries[query];
  const auto distance = [&](std::size_t reference) {
    return so_far[reference] + weight * squared_distance(plane, reference, point);
  };
  // A minimum for each lane lets the compiler use vector instructions.
  std::array<float, 8> least;
  least.fill(std::numeric_limits<float>::max());
  for (; begin + least.size() <= end; begin += least.size()) {
    for (std::size_t lane = 0; lane < least.size(); ++lane) {
      least[lane] = std::min(least[lane], distance(begin + lane));
    }
  }
  for (; begin < end; ++begin) least[0] = std::min(least[0], distance(begin));
  return std::ranges::min(least);
}

double Neighbours::accuracy_with(const Placement& plane, float weight) const {
  double sum = 0;
  double groups = 0;
  std::size_t query = 0;
  for (std::size_t group = 0; group < queries_by_group_.size(); ++group) {
    const std::size_t queries = queries_by_group_[group];
    if (queries == 0) continue;
    const std::size_t begin = group_starts_[group];
    const std::size_t end = group_starts_[group + 1];
    std::size_t right = 0;
    for (const std::size_t last = query + queries; query < last; ++query) {
      const float own = nearest(query, begin, end, plane, weight);
      const float other = std::min(nearest(query, 0, begin, plane, weight),
                                   nearest(query, end, group_starts_.back(), plane, weight));
      right += own < other;
    }
    sum += static_cast<double>(right) / static_cast<double>(queries);
    ++groups;
  }
  return sum / groups;
}

void Neighbours::add(const Placement& plane, float weight) {
  for (std::size_t query = 0; query < distances_.size(); ++query) {
    for (std::size_t reference = 0; reference < distances_.width(); ++reference) {
      distances_[query][reference] +=
          weight * squared_distance(plane, reference, plane.queries[query]);
    }
  }
}

}  // namespace flowsieve
