#pragma once

#include <array>
#include <vector>

#include "models/dataset/matrix.h"

namespace flowsieve {

// A stochastic nearest-neighbour classifier whose space grows by a plane at a time. References and
// queries are each in order of their group.
class Neighbours {
 public:
  using Point = std::array<float, 2>;

  // Where everything lies in one plane.
  struct Placement {
    Placement(const std::vector<Point>& reference_points, std::vector<Point> query_points);

    std::vector<float> x, y;  // of the references, apart for vector instructions
    std::vector<Point> queries;
  };

  Neighbours(const std::vector<std::size_t>& references_by_group,
             std::vector<std::size_t> queries_by_group);

  // The mean over groups, were the plane added.
  double accuracy_with(const Placement& plane, float weight) const;

  void add(const Placement& plane, float weight);

 private:
  float nearest(std::size_t query, std::size_t begin, std::size_t end, const Placement& plane,
                float weight) const;

  std::vector<std::size_t> group_starts_;  // among the references, and then their end
  std::vector<std::size_t> queries_by_group_;
  Matrix<float> distances_;  // squared, from each query to each reference
};

}  // namespace flowsieve
