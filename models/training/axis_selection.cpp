#include "models/training/axis_selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "models/chain/encoding.h"
#include "models/training/neighbours.h"
#include "models/training/parallel.h"

namespace flowsieve {
namespace {

constexpr std::size_t kReferences = 4000;
constexpr std::size_t kQueries = 2000;
constexpr int kMostSteps = 20;
constexpr double kLeastGain = 0.0005;
constexpr std::array kWeights{0.5F, 2.0F, 8.0F};  // of a squared distance

// 517 and 518 bytes are different programs, which a log scale cannot tell. Wound round a circle
// with one of these periods they lie apart, and the golden ratio keeps whole numbers from meeting.
constexpr std::array kPeriods{2.618034F, 7.236068F, 61.8034F, 618.034F};
constexpr std::size_t kLeastValuesForCircle = 16;

// One axis, or the two of a circle.
using Scale = std::vector<Axis>;

bool has_many_values(const Profiles& profiles, std::size_t column, const Rows& rows) {
  std::set<float> values;
  return std::ranges::any_of(rows, [&](Row row) {
    values.insert(profiles.features[profiles.of_row[row]][column]);
    return values.size() >= kLeastValuesForCircle;
  });
}

// The pool is the first of the profiles' columns.
std::vector<Scale> scales_to_try(const Profiles& profiles, const Rows& rows,
                                 const TrainOptions& options) {
  const std::vector<std::string>& pool = options.features;
  std::vector<Scale> scales;
  scales.reserve(pool.size() * (1 + kPeriods.size()));
  for (const std::string& feature : pool) scales.push_back({{feature, Scaling::kLog}});
  if (options.selection != Selection::kFull) return scales;
  for (std::size_t column = 0; column < pool.size(); ++column) {
    if (!has_many_values(profiles, column, rows)) continue;
    const std::string& feature = pool[column];
    for (const float period : kPeriods) {
      scales.push_back(
          {{feature, Scaling::kCosine, 1, period}, {feature, Scaling::kSine, 1, period}});
    }
  }
  return scales;
}

// As many rows of each class as of any other. The labels that are no class form one more group.
std::vector<Rows> balanced_groups(Rows rows, std::span<const ClassId> labels,
                                  std::span<const Goal> goals, std::size_t total,
                                  std::uint64_t seed) {
  std::ranges::shuffle(rows, std::mt19937_64(seed));
  std::vector<Rows> groups(goals.size() + 1);
  for (const Row row : rows) {
    Rows& group = groups[std::ranges::find(goals, labels[row], &Goal::label) - goals.begin()];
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
      embedding.embed(profiles.features[profiles.of_row[row]], points.emplace_back());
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

std::vector<Axis> select_axes(const Profiles& profiles, std::span<const ClassId> labels,
                              std::span<const Goal> goals, const Split& split,
                              const TrainOptions& options,
                              const std::function<void(double)>& progress) {
  const std::vector<Scale> scales = scales_to_try(profiles, split.fitting, options);
  std::vector<float> weights(scales.size());
  if (options.selection == Selection::kNone || split.tuning.empty()) {
    std::fill_n(weights.begin(), options.features.size(), 1);
  } else {
    const auto references =
        balanced_groups(split.fitting, labels, goals, kReferences, options.seed);
    const auto queries = balanced_groups(split.tuning, labels, goals, kQueries, options.seed);
    std::vector<Neighbours::Placement> placements;
    placements.reserve(scales.size());
    for (const Scale& scale : scales) {
      placements.emplace_back(place(scale, profiles, references), place(scale, profiles, queries));
    }
    Neighbours neighbours(sizes_of(references), sizes_of(queries));
    weights = choose_weights(neighbours, placements, progress);
  }

  // With weights of a fixed sum, the search for σ can always begin at the same value.
  constexpr float kTotalWeight = 4;
  const float unit = kTotalWeight / std::accumulate(weights.begin(), weights.end(), 0.0F);
  std::vector<Axis> axes;
  for (std::size_t scale = 0; scale < scales.size(); ++scale) {
    if (weights[scale] == 0) continue;
    for (const Axis& axis : scales[scale])
      axes.emplace_back(axis).factor = std::sqrt(weights[scale] * unit);
  }
  return axes;
}

}  // namespace flowsieve
