#include "models/training/axis_selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "core/features/rhythm.h"
#include "io/system/parallel.h"
#include "models/chain/encoding.h"

namespace flowsieve {
namespace {

constexpr std::size_t kReferences = 4000;
constexpr std::size_t kQueries = 2000;
constexpr int kMostSteps = 20;
constexpr double kLeastGain = 0.0005;
constexpr std::array kWeights{0.5F, 2.0F, 8.0F};  // of a squared distance

// With weights of a fixed sum, the search for σ can always begin at the same value.
constexpr float kTotalWeight = 4;

// 517 and 518 bytes are different programs, which a log scale cannot tell. Wound round a circle
// with one of these periods they lie apart, and the golden ratio keeps whole numbers from meeting.
constexpr std::array kPeriods{2.618034F, 7.236068F, 61.8034F, 618.034F};
constexpr std::size_t kLeastValuesForCircle = 16;

// A stochastic nearest-neighbour classifier whose space grows by a plane at a time. References and
// queries are each in order of their group.
class Neighbours {
 public:
  using Point = std::array<float, 2>;

  // Where all references and queries lie in one plane.
  struct Placement {
    Placement(const std::vector<Point>& reference_points, std::vector<Point> query_points)
        : queries(std::move(query_points)) {
      for (const Point& point : reference_points) {
        x.push_back(point[0]);
        y.push_back(point[1]);
      }
    }

    float squared_distance(std::size_t reference, Point query) const {
      const float across = x[reference] - query[0];
      const float up = y[reference] - query[1];
      return across * across + up * up;
    }

    std::vector<float> x, y;  // of the references, apart for vector instructions
    std::vector<Point> queries;
  };

  Neighbours(const std::vector<std::size_t>& references_by_group,
             std::vector<std::size_t> queries_by_group)
      : group_starts_{0}, queries_by_group_(std::move(queries_by_group)) {
    std::partial_sum(references_by_group.begin(), references_by_group.end(),
                     std::back_inserter(group_starts_));
    distances_ = Matrix<float>(group_starts_.back(),
                               std::reduce(queries_by_group_.begin(), queries_by_group_.end()));
    // With Gumbel noise on the distances, a reference is the nearest with a probability in
    // proportion to exp(−distance²). So weights count as they do in a Gaussian kernel.
    std::minstd_rand random;
    std::extreme_value_distribution<float> gumbel;
    for (std::size_t query = 0; query < distances_.size(); ++query) {
      std::ranges::generate(distances_[query], [&] { return -gumbel(random); });
    }
  }

  // The mean accuracy over groups that adding the plane would give.
  double accuracy_with(const Placement& plane, float weight) const {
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

  void add(const Placement& plane, float weight) {
    for (std::size_t query = 0; query < distances_.size(); ++query) {
      for (std::size_t reference = 0; reference < distances_.width(); ++reference) {
        distances_[query][reference] +=
            weight * plane.squared_distance(reference, plane.queries[query]);
      }
    }
  }

 private:
  float nearest(std::size_t query, std::size_t begin, std::size_t end, const Placement& plane,
                float weight) const {
    const float* so_far = distances_[query].data();
    const Point point = plane.queries[query];
    const auto distance = [&](std::size_t reference) {
      return so_far[reference] + weight * plane.squared_distance(reference, point);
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

  std::vector<std::size_t> group_starts_;  // among the references, and then their end
  std::vector<std::size_t> queries_by_group_;
  Matrix<float> distances_;  // squared, from each query to each reference
};

// One axis, or the two of a circle.
using Scale = std::vector<Axis>;

bool has_many_values(const Profiles& profiles, std::size_t column, const Rows& rows) {
  std::set<float> values;
  return std::ranges::any_of(rows, [&](Row row) {
    values.insert(profiles.features_of(row)[column]);
    return values.size() >= kLeastValuesForCircle;
  });
}

std::vector<Scale> scales_to_try(const Profiles& profiles, const Rows& rows,
                                 std::span<const std::string> candidates, Selection selection) {
  std::vector<Scale> scales;
  scales.reserve(candidates.size() * (1 + kPeriods.size()));
  for (const std::string& feature : candidates) scales.push_back({{feature, Scaling::kLog}});
  if (selection != Selection::kFull) return scales;
  for (std::size_t column = 0; column < candidates.size(); ++column) {
    if (!has_many_values(profiles, column, rows)) continue;
    const std::string& feature = candidates[column];
    for (const float period : kPeriods) {
      scales.push_back(
          {{feature, Scaling::kCosine, 1, period}, {feature, Scaling::kSine, 1, period}});
    }
  }
  return scales;
}

// As many rows of each class as of any other. The labels that are no class form one more group.
std::vector<Rows> balanced_groups(Rows rows, std::span<const ClassId> labels,
                                  std::span<const StageSpec> specs, std::size_t total,
                                  std::uint64_t seed) {
  std::ranges::shuffle(rows, std::mt19937_64(seed));
  std::vector<Rows> groups(specs.size() + 1);
  for (const Row row : rows) {
    Rows& group = groups[std::ranges::find(specs, labels[row], &StageSpec::label) - specs.begin()];
    if (group.size() < total / groups.size()) group.push_back(row);
  }
  return groups;
}

std::vector<std::size_t> sizes_of(const std::vector<Rows>& groups) {
  std::vector<std::size_t> sizes(groups.size());
  std::ranges::transform(groups, sizes.begin(), &Rows::size);
  return sizes;
}

std::vector<Neighbours::Point> place(const Scale& scale, const Profiles& profiles,
                                     const std::vector<Rows>& groups) {
  const Embedding embedding(scale, profiles.columns);
  std::vector<Neighbours::Point> points;
  for (const Rows& group : groups) {
    for (const Row row : group) {
      embedding.embed(profiles.features_of(row), points.emplace_back());
    }
  }
  return points;
}

// Each scale's weight, which is 0 for most.
std::vector<float> choose_weights(Neighbours& neighbours,
                                  const std::vector<Neighbours::Placement>& placements,
                                  const std::function<void(double)>& progress) {
  std::vector<float> weights(placements.size());
  double accuracy = -1;
  for (int step = 0; step < kMostSteps; ++step) {
    progress(static_cast<double>(step) / kMostSteps);
    std::vector<double> results(placements.size() * kWeights.size());
    parallel_for(results.size(), [&](std::size_t move) {
      results[move] = neighbours.accuracy_with(placements[move / kWeights.size()],
                                               kWeights[move % kWeights.size()]);
    });
    const std::size_t best = std::ranges::max_element(results) - results.begin();
    if (results[best] < accuracy + kLeastGain) break;
    accuracy = results[best];
    neighbours.add(placements[best / kWeights.size()], kWeights[best % kWeights.size()]);
    weights[best / kWeights.size()] += kWeights[best % kWeights.size()];
  }
  return weights;
}

}  // namespace

std::vector<Axis> select_axes(const Profiles& profiles, std::span<const std::string> candidates,
                              const Task& task, const TrainingContext& context,
                              const std::function<void(double)>& progress) {
  const Split& split = context.split;
  const TrainOptions& options = context.options;
  const auto seen = [&](Rows rows) {
    std::erase_if(rows, [&](Row row) { return !profiles.has(row); });
    return rows;
  };
  const Rows fitting = seen(split.fitting);
  const Rows tuning = seen(split.tuning);
  // No window's stage is meant to name a cut.
  std::vector<ClassId> labels = task.labels;
  for (Row row = 0; row < labels.size(); ++row) {
    if (context.dataset.origins[row].midway) labels[row] = ClassId::kUnknown;
  }
  const std::span<const StageSpec> specs = task.specs;

  const std::vector<Scale> scales = scales_to_try(profiles, fitting, candidates, options.selection);
  std::vector<float> weights(scales.size());
  if (options.selection == Selection::kNone || fitting.empty() || tuning.empty()) {
    std::fill_n(weights.begin(), candidates.size(), 1);
  } else {
    const auto references = balanced_groups(fitting, labels, specs, kReferences, options.seed);
    const auto queries = balanced_groups(tuning, labels, specs, kQueries, options.seed);
    std::vector<Neighbours::Placement> placements;
    placements.reserve(scales.size());
    for (const Scale& scale : scales) {
      placements.emplace_back(place(scale, profiles, references), place(scale, profiles, queries));
    }
    Neighbours neighbours(sizes_of(references), sizes_of(queries));
    weights = choose_weights(neighbours, placements, progress);
  }

  const float unit = kTotalWeight / std::accumulate(weights.begin(), weights.end(), 0.0F);
  std::vector<Axis> axes;
  for (std::size_t scale = 0; scale < scales.size(); ++scale) {
    if (weights[scale] == 0) continue;
    for (const Axis& axis : scales[scale])
      axes.emplace_back(axis).factor = std::sqrt(weights[scale] * unit);
  }
  return axes;
}

std::vector<Axis> rhythm_axes(const Profiles& profiles, const Rows& rows) {
  constexpr double kLeastVariance = 0.01;
  const std::vector<Profile> examples = profiles.of(rows);
  const auto count = static_cast<double>(examples.size());
  std::vector<Axis> axes;
  for (std::size_t column = 0; column < profiles.columns.size(); ++column) {
    Axis axis{profiles.columns[column], column < kFirstShare ? Scaling::kLog : Scaling::kLinear};
    const Embedding embedding({&axis, 1}, profiles.columns);
    double mean = 0;
    double mean_square = 0;
    for (const Profile example : examples) {
      float value = 0;
      embedding.embed(profiles.features[example], {&value, 1});
      mean += value / count;
      mean_square += value * value / count;
    }
    const double variance = std::max(mean_square - mean * mean, kLeastVariance);
    axis.factor = static_cast<float>(
        std::sqrt(1 / (static_cast<double>(profiles.columns.size()) * variance)));
    axes.push_back(std::move(axis));
  }
  return axes;
}

}  // namespace flowsieve
