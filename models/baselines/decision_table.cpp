#include "models/baselines/decision_table.h"

#include <cmath>
#include <numeric>
#include <optional>
#include <set>

namespace flowsieve {
namespace {

using Observed = std::pair<float, int>;  // a value and its label

// Counts the labels of some points, and keeps their entropy up to date.
class LabelCounts {
 public:
  explicit LabelCounts(std::size_t classes) : counts_(classes) {}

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
std::optional<std::size_t> best_cut(std::span<const Observed> sorted, std::size_t classes) {
  LabelCounts all(classes);
  for (const Observed& point : sorted) all.add(point.second, 1);
  LabelCounts before(classes);
  LabelCounts after = all;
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
  const auto place = best_cut(sorted, classes);
  if (!place) return;
  add_cuts(sorted.first(*place), classes, cuts);
  cuts.push_back(std::midpoint(sorted[*place - 1].first, sorted[*place].first));
  add_cuts(sorted.subspan(*place), classes, cuts);
}

using Axes = std::vector<std::size_t>;  // sorted

std::size_t bin_among(std::span<const float> cuts, float value) {
  return std::ranges::lower_bound(cuts, value) - cuts.begin();
}

// Of the points in one line of the table, those that the others would label rightly.
std::size_t right_by_the_others(std::vector<std::size_t>& counts) {
  const int leader = argmax(counts);
  const std::size_t members = counts[leader]--;
  // Only the leader's points can be right. With nothing left, the first label is the commonest.
  return argmax(counts) == leader ? members : 0;
}

class TableSearch {
 public:
  TableSearch(const TrainingSet& set, std::span<const std::vector<float>> cuts)
      : set_(set), cuts_(cuts), bins_(set.labels.size(), cuts.size()) {
    for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
      for (std::size_t row = 0; row < set.labels.size(); ++row) {
        bins_[axis][row] = bin_among(cuts[axis], set.points[row][axis]);
      }
    }
  }

  std::pair<std::size_t, Axes> run() const {
    constexpr int kPatience = 5;  // expansions in a row that find nothing better
    std::pair<std::size_t, Axes> best{right_in(lines_for({})), {}};
    std::multimap<std::size_t, Axes, std::greater<>> open{best};
    std::set<Axes> seen;
    for (int stale = 0; stale < kPatience && !open.empty(); ++stale) {
      const Axes parent = std::move(open.extract(open.begin()).mapped());
      const Lines lines = lines_for(parent);
      for (std::size_t axis = 0; axis < cuts_.size(); ++axis) {
        if (cuts_[axis].empty() || std::ranges::binary_search(parent, axis)) continue;
        Axes child = parent;
        child.insert(std::ranges::lower_bound(child, axis), axis);
        if (!seen.insert(child).second) continue;
        const std::size_t right = right_in(split(lines, axis));
        if (right > best.first) std::tie(best, stale) = std::pair{std::pair{right, child}, -1};
        open.emplace(right, std::move(child));
      }
    }
    return best;
  }

 private:
  // The rows, grouped by their line of the table.
  struct Lines {
    std::vector<std::uint32_t> rows;
    std::vector<std::size_t> ends;
  };

  Lines lines_for(const Axes& axes) const {
    Lines lines{std::vector<std::uint32_t>(set_.labels.size()), {set_.labels.size()}};
    std::iota(lines.rows.begin(), lines.rows.end(), 0);
    for (const std::size_t axis : axes) lines = split(lines, axis);
    return lines;
  }

  Lines split(const Lines& lines, std::size_t axis) const {
    const auto bin = [bins = bins_[axis]](std::uint32_t row) { return bins[row]; };
    Lines finer{lines.rows};
    std::size_t place = 0;
    for (const std::size_t end : lines.ends) {
      std::ranges::sort(std::span(finer.rows).subspan(place, end - place), {}, bin);
      while (++place < end) {
        if (bin(finer.rows[place]) != bin(finer.rows[place - 1])) finer.ends.push_back(place);
      }
      finer.ends.push_back(end);
    }
    return finer;
  }

  std::size_t right_in(const Lines& lines) const {
    std::size_t right = 0;
    std::size_t place = 0;
    std::vector<std::size_t> counts;
    for (const std::size_t end : lines.ends) {
      counts.assign(set_.classes, 0);
      for (; place < end; ++place) ++counts[set_.labels[lines.rows[place]]];
      right += right_by_the_others(counts);
    }
    return right;
  }

  const TrainingSet& set_;
  std::span<const std::vector<float>> cuts_;
  Matrix<std::uint32_t> bins_;  // by coordinate, and then by row
};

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

DecisionTable::DecisionTable(const TrainingSet& set) {
  for (std::size_t axis = 0; axis < set.points.width(); ++axis) {
    cuts_.push_back(entropy_cuts(set, axis));
  }
  std::tie(right_when_left_out_, axes_) = TableSearch(set, cuts_).run();
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> counts;
  for (std::size_t row = 0; row < set.labels.size(); ++row) {
    ++counts.try_emplace(line_of(set.points[row]), set.classes).first->second[set.labels[row]];
  }
  for (const auto& [line, by_label] : counts) labels_[line] = argmax(by_label);
}

std::vector<std::size_t> DecisionTable::line_of(std::span<const float> point) const {
  std::vector<std::size_t> line;
  line.reserve(axes_.size());
  for (const std::size_t axis : axes_) line.push_back(bin_among(cuts_[axis], point[axis]));
  return line;
}

int DecisionTable::predict(std::span<const float> point) const {
  const auto line = labels_.find(line_of(point));
  return line == labels_.end() ? 0 : line->second;
}

Predictor fit_decision_table(const TrainingSet& set) {
  return point_by_point(
      [table = DecisionTable(set)](std::span<const float> point) { return table.predict(point); });
}

}  // namespace flowsieve
