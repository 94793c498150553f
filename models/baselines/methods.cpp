#include "models/baselines/methods.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <stdexcept>

#include <dlfcn.h>
#include <fmt/core.h>

#include "models/baselines/decision_table.h"
#include "models/baselines/fitters.h"
#include "models/baselines/fuzzy_c_means.h"
#include "models/baselines/naive_bayes.h"
#include "models/baselines/point_encoder.h"
#include "models/evaluation/row_classifier.h"
#include "models/evaluation/wording.h"
#include "models/statistics/binomial.h"
#include "models/training/advice.h"
#include "models/training/split.h"
#include "models/training/trainer.h"

namespace flowsieve {
namespace {

constexpr double kUsualFar = 0.01;

// A FAR limit for each class that has enough rows of the others to certify it.
std::vector<LimitRequest> usual_limits(const Dataset& dataset, TrainOptions options) {
  options.limits = {{Rate::kFar, "", kUsualFar}};
  options.rule = Rule::kCertified;
  const Task task{dataset.names, dataset.labels, stage_specs(dataset, options)};
  const Split split = split_rows(dataset, options);
  const std::vector<View> views = views_of(dataset, split, options);
  const double risk = (1 - options.confidence) / static_cast<double>(task.specs.size());
  std::vector<LimitRequest> limits;
  for (const StageSpec& spec : task.specs) {
    if (!missing_evidence(dataset, split, task, spec.constraints.front(), views, risk, options))
      limits.push_back({Rate::kFar, dataset.names.name(spec.label), kUsualFar});
  }
  if (limits.empty()) {
    throw TooFewFlows(fmt::format(
        "too few rows to certify a FAR of {}; set a looser one with --far", percent(kUsualFar)));
  }
  return limits;
}

TrainedMethod train_chain(const ComparisonSetup& setup, const Rows& rows, bool with_limits) {
  Rows in_order = rows;  // as `train` would have them
  std::ranges::sort(in_order);
  const Dataset dataset = subset(setup.dataset, in_order);
  TrainOptions options = setup.options;
  std::string note;
  if (!with_limits) {
    options.limits.clear();
  } else if (options.limits.empty()) {
    options.limits = usual_limits(dataset, options);
    note += fmt::format(", FAR ≤ {}", percent(kUsualFar));
    if (options.limits.size() == 1) note += " for " + options.limits.front().subject;
  }
  Model model = train_model(dataset, options);
  note = fmt::format("{} kernel{}", kKernels[index_of(model.kernel)].name, note);
  if (const auto disabled = std::ranges::count(model.stages, false, &Stage::enabled)) {
    note += fmt::format("; {} of {} classes disabled, having no safe threshold", disabled,
                        model.stages.size());
  }

  ClassNames names = dataset.names;
  const auto classify = [&setup, classifier = std::make_shared<RowClassifier>(model, names)] {
    std::vector<ClassId> calls;
    for (const Verdict& verdict : classifier->classify(setup.dataset, setup.test))
      calls.push_back(verdict.class_id);
    return calls;
  };
  return {classify, note, std::move(model)};
}

// From ../lib/flowsieve/, seen from the running program. Throws if the module is not there.
const OpenCvFitters& load_opencv_fitters() {
  // RUNPATH would not do: under a sanitizer, dlopen is called from its library.
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  void* module = dlopen((prefix / FLOWSIEVE_OPENCV_MODULE).c_str(), RTLD_NOW);
  void* fitters = module != nullptr ? dlsym(module, "flowsieve_opencv_fitters") : nullptr;
  if (fitters == nullptr) {
    throw std::runtime_error(fmt::format("{}; run flowsieve from where it was built or installed",
                                         dlerror()));  // NOLINT(concurrency-mt-unsafe)
  }
  return *static_cast<const OpenCvFitters*>(fitters);
}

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
TrainedMethod look_up(const ComparisonSetup& setup, const std::vector<std::string>& keys,
                      const Rows& rows) {
  Vote<std::string_view, ClassId> vote;
  for (const Row row : rows) vote.add(keys[row], setup.class_of(row));
  return {[&setup, &keys, vote] {
    std::vector<ClassId> calls;
    for (const Row row : setup.test) {
      const ClassId namesake = setup.dataset.names.find(keys[row]).value_or(ClassId::kUnknown);
      calls.push_back(vote.winner(keys[row]).value_or(namesake));
    }
    return calls;
  }};
}

TrainedMethod inspect(const ComparisonSetup& setup, const Rows& rows) {
  TrainedMethod trained = look_up(setup, setup.keys.protocols, rows);
  trained.earlier_seconds =
      setup.keys.inspection_seconds * Count{setup.test.size(), setup.keys.inspected_flows}.rate();
  if (setup.keys.inspection_gave_labels) trained.note = "right by definition: it gave the labels";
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

// The rows as points, for the methods that learn from those.
class EncodedRows {
 public:
  explicit EncodedRows(const ComparisonSetup& setup)
      : setup_(setup),
        encoder_(setup.dataset, setup.columns, setup.training),
        test_(encoder_.encode(setup.test)) {
    std::map<ClassId, std::size_t> counts;
    for (const Row row : setup.training) ++counts[setup.class_of(row)];
    for (const auto& [label, count] : counts) classes_.push_back(label);
    std::ranges::stable_sort(classes_, std::greater{},
                             [&](ClassId label) { return counts[label]; });
  }

  double width() const { return static_cast<double>(encoder_.width()); }
  double classes() const { return static_cast<double>(classes_.size()); }

  // The rows hold every class.
  TrainedMethod train(const std::function<Predictor(const TrainingSet&)>& fit,
                      const Rows& rows) const {
    TrainingSet set{
        encoder_.encode(rows), encoder_.numbers(), {}, classes_.size(), setup_.options.seed};
    for (const Row row : rows) {
      set.labels.push_back(
          static_cast<int>(std::ranges::find(classes_, setup_.class_of(row)) - classes_.begin()));
    }
    return {[this, predict = fit(set)] {
      std::vector<ClassId> calls;
      for (const int label : predict(test_)) calls.push_back(classes_.at(label));
      return calls;
    }};
  }

 private:
  const ComparisonSetup& setup_;
  PointEncoder encoder_;
  Matrix<float> test_;
  std::vector<ClassId> classes_;  // the commonest first
};

}  // namespace

ClassId ComparisonSetup::class_of(Row row) const {
  const ClassId label = dataset.labels[row];
  const auto& classes = options.classes;
  const bool counts = classes.empty() || std::ranges::count(classes, dataset.names.name(label)) > 0;
  return counts ? label : ClassId::kUnknown;
}

std::vector<Method> methods_for(const ComparisonSetup& setup) {
  const OpenCvFitters& opencv = load_opencv_fitters();
  const auto points = std::make_shared<const EncodedRows>(setup);
  const auto on_points = [&](std::function<Predictor(const TrainingSet&)> fit) {
    return [points, fit = std::move(fit)](const Rows& rows) { return points->train(fit, rows); };
  };
  const auto chain = [&](bool with_limits) {
    return [&, with_limits](const Rows& rows) { return train_chain(setup, rows, with_limits); };
  };

  // Each budget is divided by what a row costs the method, so that none takes much over 20 s.
  const double width = points->width();
  const double classes = points->classes();
  const double clusters = std::max(2 * classes, 8.0);
  const auto tests = static_cast<double>(setup.test.size());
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
  if (setup.dataset.covers(setup.keys.protocols)) {
    methods.insert(methods.begin(), {"payload-inspection", HUGE_VAL,
                                     [&](const Rows& rows) { return inspect(setup, rows); }});
  }
  if (setup.dataset.covers(setup.keys.ports)) {
    methods.insert(methods.begin(), {"ports", HUGE_VAL, [&](const Rows& rows) {
                                       return look_up(setup, setup.keys.ports, rows);
                                     }});
  }
  return methods;
}

}  // namespace flowsieve
