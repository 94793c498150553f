#include "models/baselines/entropy_cuts.h"

#include <cmath>
#include <numeric>
#include <optional>

namespace flowsieve {
namespace {

using Observed = std::pair<float, int>;  // a value and its label

// The classes of some points.
class Mixture {
 public:
  explicit Mixture(std::size_t classes) : counts_(classes) {}

  void add(int label, double change) {
    double& count = counts_[label];
    sum_ += times_log(count + change) - times_log(count);
    kinds_ += (count + change > 0) - (count > 0);
    count += change;
    size_ += change;
  }

  double bits() const { return times_log(size_) - sum_; }  // of all its labels together
  double kinds() const { return kinds_; }
  double table_bits() const { return kinds_ * bits() / size_; }

 private:
  static double times_log(double count) { return count > 0 ? count * std::log2(count) : 0; }

  std::vector<double> counts_;
  double size_ = 0;
  double sum_ = 0;
  int kinds_ = 0;
};

// How many of the sorted points go before the best cut, if it pays.
std::optional<std::size_t> paying_cut(std::span<const Observed> sorted, std::size_t classes) {
  Mixture all(classes);
  for (const Observed& point : sorted) all.add(point.second, 1);
  Mixture before(classes);
  Mixture after = all;
  std::size_t best = 0;
  double gain = 0;
  double tables = 0;
  for (std::size_t place = 1; place < sorted.size(); ++place) {
    before.add(sorted[place - 1].second, 1);
    after.add(sorted[place - 1].second, -1);
    const double saved = all.bits() - before.bits() - after.bits();
    if (sorted[place - 1].first == sorted[place].first || saved <= gain) continue;
    std::tie(best, gain, tables) =
        std::tuple{place, saved, before.table_bits() + after.table_bits()};
  }
  if (best == 0 || all.kinds() < 2) return std::nullopt;
  const double cost = std::log2(static_cast<double>(sorted.size() - 1)) +
                      std::log2(std::pow(3, all.kinds()) - 2) - all.table_bits() + tables;
  return gain > cost ? std::optional(best) : std::nullopt;
}

void add_cuts(std::span<const Observed> sorted, std::size_t classes, std::vector<float>& cuts) {
  const auto place = paying_cut(sorted, classes);
  if (!place) return;
  add_cuts(sorted.first(*place), classes, cuts);
  cuts.push_back(std::midpoint(sorted[*place - 1].first, sorted[*place].first));
  add_cuts(sorted.subspan(*place), classes, cuts);
}

}  // namespace

std::vector<float> entropy_cuts(const TrainingSet& set, std::size_t axis) {
  if (axis >= set.numbers) return {0.5F};
  std::vector<Observed> points(set.labels.size());
  for (std::size_t row = 0; row < points.size(); ++row) {
    points[row] = {set.points[row][axis], set.labels[row]};
  }
  std::ranges::sort(points);
  std::vector<float> cuts;
  add_cuts(points, set.classes, cuts);
  return cuts;
}

}  // namespace flowsieve
