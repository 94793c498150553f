#include "models/training/order.h"

#include <algorithm>
#include <numeric>

namespace flowsieve {
namespace {

// Moves the stage to its best place, and says whether that is a new one.
bool reinsert(std::size_t stage, std::vector<std::size_t>& order, const Matrix<double>& gains) {
  constexpr double kLeastImprovement = 1e-9;
  const std::ptrdiff_t old_place = std::ranges::find(order, stage) - order.begin();
  order.erase(order.begin() + old_place);
  std::vector<double> value_at{0};
  for (const std::size_t passed : order) {
    value_at.push_back(value_at.back() + gains[passed][stage] - gains[stage][passed]);
  }
  std::ptrdiff_t place = std::ranges::max_element(value_at) - value_at.begin();
  if (value_at[place] < value_at[old_place] + kLeastImprovement) place = old_place;
  order.insert(order.begin() + place, stage);
  return place != old_place;
}

}  // namespace

std::vector<std::size_t> best_order(const Matrix<double>& gains) {
  std::vector<std::size_t> order(gains.size());
  std::iota(order.begin(), order.end(), 0);
  for (bool moved = true; moved;) {
    moved = false;
    for (std::size_t stage = 0; stage < order.size(); ++stage)
      moved |= reinsert(stage, order, gains);
  }
  return order;
}

}  // namespace flowsieve
