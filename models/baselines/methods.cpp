#include <cmath>
#include <map>
#include <memory>

#include "models/baselines/contest.h"
#include "models/baselines/decision_table.h"
#include "models/baselines/fuzzy_c_means.h"
#include "models/baselines/naive_bayes.h"
#include "models/baselines/opencv_fitters.h"
#include "models/baselines/point_encoder.h"
#include "models/baselines/svm_fitters.h"

namespace flowsieve {
namespace {

// Each key's commonest label.
template <typename Key, typename Label>
class Vote {
 public:
  void add(const Key& key, Label label) { ++votes_[key][label]; }

  std::optional<Label> winner(const Key& key) const {
    const auto votes = votes_.find(key);
    if (votes == votes_.end()) return std::nullopt;
    return std::ranges::max_element(votes->second, {}, [](const auto& vote) { return vote.second; })
        ->first;
  }

 private:
  std::map<Key, std::map<Label, std::size_t>> votes_;
};

// A port or a protocol stands for the commonest class that had it in training, or else for the
// class of its own name.
Trained look_up(const Contest& contest, const std::vector<std::string>& clues, const Rows& rows) {
  Vote<std::string_view, ClassId> vote;
  for (const Row row : rows) vote.add(clues[row], contest.class_of(row));
  return {[&contest, &clues, vote] {
    std::vector<ClassId> calls;
    for (const Row row : contest.test) {
      const ClassId namesake = contest.dataset.names.find(clues[row]).value_or(ClassId::kUnknown);
      calls.push_back(vote.winner(clues[row]).value_or(namesake));
    }
    return calls;
  }};
}

Trained inspect(const Contest& contest, const Rows& rows) {
  Trained trained = look_up(contest, contest.clues.protocols, rows);
  trained.earlier_seconds =
      contest.clues.inspection_seconds * static_cast<double>(contest.test.size());
  if (contest.clues.inspection_gave_labels)
    trained.note = "right by definition: it gave the labels";
  return trained;
}

// The labels play no part until the clusters are found.
auto named_by_majority(Fitter cluster) {
  return [cluster](const TrainingSet& set) -> Predictor {
    const Predictor clusters_of = cluster(set);
    const std::vector<int> clusters = clusters_of(set.points);
    Vote<int, int> vote;
    for (std::size_t row = 0; row < clusters.size(); ++row)
      vote.add(clusters[row], set.labels[row]);
    return [clusters_of, vote](const Matrix<float>& points) {
      std::vector<int> labels = clusters_of(points);
      for (int& label : labels) label = vote.winner(label).value_or(0);
      return labels;
    };
  };
}

// Runs the methods that learn from points.
class Arena {
 public:
  explicit Arena(const Contest& contest)
      : contest_(contest),
        encoder_(contest.dataset, contest.options.features, contest.training),
        test_(encoder_.encode(contest.test)) {
    std::map<ClassId, std::size_t> counts;
    for (const Row row : contest.training) ++counts[contest.class_of(row)];
    for (const auto& [label, count] : counts) classes_.push_back(label);
    std::ranges::stable_sort(classes_, std::greater{},
                             [&](ClassId label) { return counts[label]; });
  }

  double width() const { return static_cast<double>(encoder_.width()); }
  double classes() const { return static_cast<double>(classes_.size()); }

  // The rows hold every class.
  Trained train(const std::function<Predictor(const TrainingSet&)>& fit, const Rows& rows) const {
    TrainingSet set{
        encoder_.encode(rows), encoder_.numbers(), {}, classes_.size(), contest_.options.seed};
    for (const Row row : rows) {
      set.labels.push_back(
          static_cast<int>(std::ranges::find(classes_, contest_.class_of(row)) - classes_.begin()));
    }
    return {[this, predict = fit(set)] {
      std::vector<ClassId> calls;
      for (const int label : predict(test_)) calls.push_back(classes_.at(label));
      return calls;
    }};
  }

 private:
  const Contest& contest_;
  PointEncoder encoder_;
  Matrix<float> test_;
  std::vector<ClassId> classes_;  // the commonest first
};

}  // namespace

ClassId Contest::class_of(Row row) const {
  const ClassId label = dataset.labels[row];
  const auto& classes = options.classes;
  const bool counts = classes.empty() || std::ranges::count(classes, dataset.names.name(label)) > 0;
  return counts ? label : ClassId::kUnknown;
}

std::vector<Method> methods_for(const Contest& contest) {
  const OpenCvFitters& opencv = load_opencv_fitters();
  const auto arena = std::make_shared<const Arena>(contest);
  const auto on_points = [&](std::function<Predictor(const TrainingSet&)> fit) {
    return [arena, fit = std::move(fit)](const Rows& rows) { return arena->train(fit, rows); };
  };
  const auto chain = [&](bool with_limits) {
    return [&, with_limits](const Rows& rows) { return train_chain(contest, rows, with_limits); };
  };

  // Each budget is divided by what a row costs the method, so that none takes much over 20 s.
  const double width = arena->width();
  const double classes = arena->classes();
  const double clusters = std::max(2 * classes, 8.0);
  const auto tests = static_cast<double>(contest.test.size());
  std::vector<Method> methods{
      {"naive-bayes", 5e7 / width, on_points(fit_naive_bayes)},
      {"decision-tree", 1e7 / width, on_points(opencv.tree)},
      {"random-forest", 3e5 / std::sqrt(width), on_points(opencv.forest)},
      {"k-nearest-neighbours", std::min(4e10 / tests, 5e7) / (width + 8),
       on_points(opencv.neighbours)},
      {"adaboost", 4e6 / (width * (classes == 2 ? 1 : classes)), on_points(opencv.adaboost)},
      {"multilayer-perceptron", std::min(1e5, 2e7 / width), on_points(opencv.perceptron)},
      {"logistic-regression", 2e7 / (width * classes), on_points(fit_logistic_regression)},
      {"decision-table", 2e6 / width, on_points(fit_decision_table)},
      {"svm", std::min(1e4, 3e10 / (tests * (width + classes))), on_points(fit_multiclass_svm)},
      {"k-means", 5e7 / (width * clusters), on_points(named_by_majority(opencv.k_means))},
      {"fuzzy-c-means", 3e7 / (width * clusters), on_points(named_by_majority(fit_fuzzy_c_means))},
      {"em", 1e7 / (width * clusters), on_points(named_by_majority(opencv.gaussian_mixture))},
      {"chain", 1e7 / std::max(classes, 20.0), chain(false), /*uses_all_cores=*/true},
      {"chain-with-limits", 1e7 / std::max(classes, 20.0), chain(true), /*uses_all_cores=*/true},
  };
  if (contest.dataset.covers(contest.clues.protocols)) {
    methods.insert(methods.begin(), {"payload-inspection", HUGE_VAL,
                                     [&](const Rows& rows) { return inspect(contest, rows); }});
  }
  if (contest.dataset.covers(contest.clues.ports)) {
    methods.insert(methods.begin(), {"ports", HUGE_VAL, [&](const Rows& rows) {
                                       return look_up(contest, contest.clues.ports, rows);
                                     }});
  }
  return methods;
}

}  // namespace flowsieve
