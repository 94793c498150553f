// The match kernel is linear in its tokens, so LIBLINEAR fits a stage on all flows at once. It uses
// the squared hinge loss, with one cost for each class: a cousin of the 2ν programme.
#include <algorithm>
#include <cmath>
#include <map>

#include <linear.h>

#include "models/chain/encoding.h"
#include "models/training/learner.h"

namespace flowsieve {
namespace {

struct Costs {
  double positive;
  double negative;
};

// The first costs suit tens of thousands of flows. With few, the second are tried too.
constexpr std::array kCostCandidates{Costs{0.02, 0.03}, Costs{0.2, 0.2}};
constexpr std::size_t kManyExamples = 10'000;
constexpr double kLeastImprovementToSwitch = 0.01;

// Rarer tokens and smaller weights would make up most of a model, and change next to nothing.
constexpr int kLeastTokenCount = 2;
constexpr long kLeastWeight = 4;

class MatchLearner final : public Learner {
 public:
  MatchLearner(const Profiles& profiles, std::span<const Pattern> patterns,
               std::span<const Row> training)
      : nodes_(patterns.size() + 2, profiles.size()) {
    set_print_string_function([](const char* /*text*/) {});
    const Tokenizer tokenizer(patterns, profiles.columns);
    Matrix<std::uint32_t> tokens(patterns.size(), profiles.size());
    for (Profile profile = 0; profile < profiles.size(); ++profile) {
      tokenizer.tokenize(profiles.features[profile], tokens[profile]);
    }
    collect_vocabulary(tokens, thinned(profiles, training));
    for (Profile profile = 0; profile < profiles.size(); ++profile) {
      encode(tokens[profile], nodes_[profile]);
    }
  }

  StageFits learn(const StageProblem& stage) const override {
    Fit best;
    double least_objective = HUGE_VAL;
    Costs best_costs{};
    const bool many =
        stage.fitting.positives.size() + stage.fitting.negatives.size() >= kManyExamples;
    for (const Costs& costs : std::span(kCostCandidates).first(many ? 1 : kCostCandidates.size())) {
      Fit candidate = fit(stage.fitting, costs);
      const double objective = stage.objective(candidate);
      if (objective > least_objective - kLeastImprovementToSwitch) continue;
      best = std::move(candidate);
      least_objective = objective;
      best_costs = costs;
    }
    return {best, stage.refitting ? fit(*stage.refitting, best_costs) : best};
  }

 private:
  void collect_vocabulary(const Matrix<std::uint32_t>& tokens, std::span<const Profile> examples) {
    std::vector<std::uint32_t> all;
    for (const Profile profile : examples)
      all.insert(all.end(), tokens[profile].begin(), tokens[profile].end());
    std::ranges::sort(all);
    for (auto first = all.begin(); first != all.end();) {
      const auto last =
          std::find_if(first, all.end(), [&](std::uint32_t token) { return token != *first; });
      if (last - first >= kLeastTokenCount) vocabulary_.push_back(*first);
      first = last;
    }
  }

  // LIBLINEAR counts features from 1. The last is a constant, whose weight is the bias.
  int constant_feature() const { return static_cast<int>(vocabulary_.size()) + 1; }

  void encode(std::span<const std::uint32_t> tokens, std::span<feature_node> nodes) const {
    auto node = nodes.begin();
    for (const std::uint32_t token : tokens) {
      const auto entry = std::ranges::lower_bound(vocabulary_, token);
      if (entry == vocabulary_.end() || *entry != token) continue;
      *node++ = {static_cast<int>(entry - vocabulary_.begin()) + 1, 1};
    }
    *node++ = {constant_feature(), 1};
    *node = {-1, 0};
  }

  // The primal solver, unlike the dual one, draws no random numbers from a shared generator.
  std::vector<double> solve(const Examples& examples, Costs costs) const {
    std::vector<feature_node*> rows;
    std::vector<double> labels;
    const auto add = [&](std::span<const Profile> profiles, double label) {
      for (const Profile profile : profiles) {
        rows.push_back(const_cast<feature_node*>(nodes_[profile].data()));  // only read
        labels.push_back(label);
      }
    };
    add(examples.positives, 1);
    add(examples.negatives, -1);
    int positive_label = 1;
    double ratio = costs.positive / costs.negative;
    const problem task{static_cast<int>(rows.size()), constant_feature(), labels.data(),
                       rows.data(), -1};
    const parameter parameters{.solver_type = L2R_L2LOSS_SVC,
                               .eps = 0.01,
                               .C = costs.negative,
                               .nr_weight = 1,
                               .weight_label = &positive_label,
                               .weight = &ratio};
    const auto free = [](model* machine) { free_and_destroy_model(&machine); };
    const std::unique_ptr<model, decltype(free)> machine(train(&task, &parameters));
    return {machine->w, machine->w + constant_feature()};
  }

  Fit fit(const Examples& examples, Costs costs) const {
    const std::vector<double> exact = solve(examples, costs);
    Fit fit;
    fit.stage.bias = static_cast<float>(exact.back());
    TokenWeights& kept = fit.stage.match.emplace(
        TokenWeights{static_cast<float>(costs.positive), static_cast<float>(costs.negative)});
    std::vector<std::int16_t> weights(exact.size() + 1);
    for (std::size_t entry = 0; entry < vocabulary_.size(); ++entry) {
      const long weight =
          std::clamp<long>(std::lround(exact[entry] / kWeightUnit), INT16_MIN, INT16_MAX);
      if (std::abs(weight) < kLeastWeight) continue;
      weights[entry + 1] = static_cast<std::int16_t>(weight);
      kept.tokens.push_back(vocabulary_[entry]);
      kept.weights.push_back(weights[entry + 1]);
    }
    for (Profile profile = 0; profile < nodes_.size(); ++profile) {
      std::int32_t sum = 0;
      for (const auto* node = nodes_[profile].data(); node->index > 0; ++node)
        sum += weights[node->index];
      fit.levels.push_back(level_of(static_cast<float>(sum) * kWeightUnit + fit.stage.bias));
    }
    return fit;
  }

  std::vector<std::uint32_t> vocabulary_;  // sorted
  Matrix<feature_node> nodes_;
};

}  // namespace

std::unique_ptr<Learner> match_learner(const Profiles& profiles, std::span<const Pattern> patterns,
                                       std::span<const Row> training) {
  return std::make_unique<MatchLearner>(profiles, patterns, training);
}

}  // namespace flowsieve
