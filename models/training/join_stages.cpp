#include <algorithm>
#include <numeric>

#include "models/training/advice.h"
#include "models/training/stages.h"
#include "models/training/tuning.h"

namespace flowsieve {
namespace {

class ChainBuilder {
 public:
  ChainBuilder(const TrainingContext& context, const Task& task)
      : context_(context),
        task_(task),
        tuning_(context.profiles, task.labels, plain_view(context.split.tuning)) {
    for (const View& view : context.views) {
      viewed_.emplace_back(context.profiles, task.labels, view);
      chain_.evidence.push_back({view.name});
    }
    if (context.views.empty()) chain_.evidence.emplace_back();
  }

  // Where two stages fire on a flow, the one that is right should come first.
  std::vector<std::size_t> choose_order(std::span<const StageFits> fits) const {
    std::vector<Level> levels;
    levels.reserve(fits.size());
    for (std::size_t stage = 0; stage < fits.size(); ++stage) {
      levels.push_back(tuned_level(task_.specs[stage], fits[stage].chosen));
    }
    Matrix<double> gains(fits.size(), fits.size());
    for (const Row row : context_.split.tuning) {
      const auto fires = [&](std::size_t stage) {
        return fits[stage].chosen.levels[context_.profiles.of_row[row]] <= levels[stage];
      };
      const std::size_t own = stage_of(task_.labels[row]);
      if (own == fits.size() || !fires(own)) continue;
      const double recall = 1 / static_cast<double>(fits[own].final.stage.training_flows);
      for (std::size_t rival = 0; rival < fits.size(); ++rival) {
        if (fires(rival)) gains[own][rival] += recall;
      }
    }
    // A limited pair's true class should take its flows before they can count as errors.
    for (std::size_t called = 0; called < fits.size(); ++called) {
      for (const Constraint& constraint : task_.specs[called].constraints) {
        const std::size_t truly = stage_of(constraint.truly.value_or(ClassId::kUnknown));
        if (truly < fits.size()) gains[truly][called] += 1;
      }
    }
    std::vector<std::size_t> order = best_order(gains);
    std::ranges::stable_sort(order, {}, [&](std::size_t stage) {
      return std::ranges::find(task_.first, task_.specs[stage].label);
    });
    return order;
  }

  void append(const StageSpec& spec, const StageFits& fits) {
    const CertifyOptions options = context_.certify_options;
    std::vector<ViewTrials> views;
    views.reserve(viewed_.size());
    for (std::size_t at = 0; at < viewed_.size(); ++at)
      views.push_back({context_.views[at].name, viewed_[at].trials(fits.final)});
    const bool certifying = !views.empty() && !spec.constraints.empty();
    // The final fit may have seen the tuning flows. The chosen one has not.
    if (views.empty()) views.push_back({.trials = tuning_.trials(fits.chosen)});

    const Level loosest = fits.final.loosest;
    const std::optional<SafeLevel> safe =
        certifying
            ? certify(spec, views, plan_tests(spec, tuning_.trials(fits.chosen), loosest), options)
            : SafeLevel{std::min(tuned_level(spec, fits.chosen), loosest), options};
    for (const Constraint& constraint : spec.constraints) {
      for (std::size_t at = 0; at < views.size(); ++at)
        chain_.evidence[at].limits.push_back(evidence_for(constraint, views[at], safe));
    }

    Stage& stage = chain_.stages.emplace_back(fits.final.stage);
    if (safe) {
      stage.threshold = threshold_of(safe->level);
      stage.recall = recall_of(spec.label, views.front().trials, safe->level);
      for (TrialFlows& flows : viewed_) flows.add_stage(fits.final, safe->level);
      tuning_.add_stage(fits.chosen, safe->level);
    } else {
      stage.enabled = false;
      stage.advice = why_disabled(task_, spec, views, loosest, options);
      stage.gaussian.reset();
      stage.match.reset();
    }
  }

  TrainedChain take() { return std::move(chain_); }

 private:
  // Past the last for a label that is no class.
  std::size_t stage_of(ClassId label) const {
    return std::ranges::find(task_.specs, label, &StageSpec::label) - task_.specs.begin();
  }

  std::optional<Recall> recall_of(ClassId label, std::span<const Trial> trials, Level level) const {
    const Dataset& dataset = context_.dataset;
    const Rows& rows = viewed_.empty() ? context_.split.tuning : context_.views.front().rows;
    const Count flows = recall_curve(label, trials)[level];
    if (flows.trials == 0) return std::nullopt;
    Count bytes;
    for (std::size_t at = 0; dataset.covers(dataset.bytes) && at < rows.size(); ++at) {
      if (trials[at].label != label) continue;
      bytes.trials += dataset.bytes[rows[at]];
      if (trials[at].level <= level) bytes.events += dataset.bytes[rows[at]];
    }
    Recall recall{static_cast<float>(flows.rate())};
    if (bytes.trials > 0) recall.bytes = static_cast<float>(bytes.rate());
    return recall;
  }

  Level tuned_level(const StageSpec& spec, const Fit& fit) const {
    return best_threshold(spec, tuning_.trials(fit), fit.loosest, context_.tightening()).level;
  }

  Evidence evidence_for(const Constraint& constraint, const ViewTrials& view,
                        const std::optional<SafeLevel>& safe) const {
    Evidence evidence;  // a stage that never fires makes no error
    if (safe && applies(view.name, constraint)) {
      const EvidenceCurve curve(constraint, view);
      evidence = curve.at(safe->level, safe->options);
      if (view.name == ViewName{})
        evidence.audit_burst_factor = curve.burst_factor(safe->level, kNever);
    }
    evidence.limit = limit_of(constraint, task_.names);
    return evidence;
  }

  const TrainingContext& context_;
  const Task& task_;
  TrialFlows tuning_;
  std::vector<TrialFlows> viewed_;  // by view
  TrainedChain chain_;
};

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

TrainedChain join_stages(const TrainingContext& context, const Task& task,
                         std::span<const StageFits> fits) {
  ChainBuilder builder(context, task);
  for (const std::size_t stage : builder.choose_order(fits)) {
    builder.append(task.specs[stage], fits[stage]);
  }
  return builder.take();
}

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
