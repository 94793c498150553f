#include <algorithm>
#include <numeric>

#include "models/training/advice.h"
#include "models/training/class_stages.h"
#include "models/training/tuning.h"

namespace flowsieve {
namespace {

class ChainBuilder {
 public:
  ChainBuilder(const TrainingContext& context, const Task& task, std::span<const ClassFits> fits)
      : context_(context), task_(task), tuning_(plain_view(context.split.tuning)) {
    for (std::size_t at = 0; at < fits.size(); ++at)
      classes_.push_back({&task.specs[at], ClassStages(context, task, task.specs[at], fits[at])});
    // Until its own level is set, each class stands in the others' way as tuning would have it.
    const Turns never_taken(tuning_.rows.size(), kNoTurn);
    for (Class& one : classes_)
      place(one, tuned_level(one, one.stages.trials(&StageFits::chosen, tuning_, never_taken)));
    order_ = choose_order();
    one_turn_ = std::ranges::all_of(
        fits, [](const ClassFits& own) { return own.size() == 1 && own.front().turn == 0; });
  }

  // A class's earlier look comes before other classes' later ones, so each class changes what the
  // others see. After the first round levels only tighten, until all hold together.
  TrainedChain build() {
    bool changed = true;
    for (bool first_round = true; changed; first_round = false) {
      changed = first_round && !one_turn_;
      chain_.stages.clear();
      chain_.evidence.clear();
      for (const View& view : context_.views) chain_.evidence.push_back({view.name});
      if (context_.views.empty()) chain_.evidence.emplace_back();
      for (const std::size_t at : order_) {
        const std::optional<Level> before = classes_[at].level;
        append(classes_[at], first_round);
        changed |= !first_round && classes_[at].level != before;
      }
    }
    return std::move(chain_);
  }

 private:
  struct Class {
    const StageSpec* spec;
    ClassStages stages;
    std::optional<Level> level;  // none while it is disabled
    std::string advice;
    std::vector<Turns> fires;  // in each view, and last among the tuning flows
  };

  void place(Class& one, std::optional<Level> level) const {
    if (!one.fires.empty() && one.level == level) return;
    one.level = level;
    one.fires.clear();
    const auto add = [&](ClassStages::Which which, const Rows& rows) {
      one.fires.push_back(level ? one.stages.firing_turns(which, rows, *level)
                                : Turns(rows.size(), kNoTurn));
    };
    for (const View& view : context_.views) add(&StageFits::final, view.rows);
    add(&StageFits::chosen, tuning_.rows);
  }

  // The first of a class's turns that comes too late, for each flow of a view.
  Turns taken_by_others(const Class& own, std::size_t view) const {
    Turns taken(own.fires[view].size(), kNoTurn);
    std::uint8_t behind = 0;
    for (const std::size_t at : order_) {
      if (&classes_[at] == &own) {
        behind = 1;
        continue;
      }
      std::ranges::transform(taken, classes_[at].fires[view], taken.begin(),
                             [behind](std::uint8_t so_far, std::uint8_t turn) {
                               return std::min<std::uint8_t>(so_far, turn + behind);
                             });
    }
    return taken;
  }

  // Where two classes fire on a flow at one look, the one that is right should come first.
  std::vector<std::size_t> choose_order() const {
    const std::size_t count = classes_.size();
    const std::vector<Trial> labelled = tuning_.labelled(task_.labels);
    std::vector<double> flows(count + 1);
    for (const Trial& trial : labelled) ++flows[stage_of(trial.label)];
    Matrix<double> gains(count, count);
    for (std::size_t at = 0; at < labelled.size(); ++at) {
      const std::size_t own = stage_of(labelled[at].label);
      if (own == count || classes_[own].fires.back()[at] == kNoTurn) continue;
      for (std::size_t rival = 0; rival < count; ++rival) {
        if (classes_[rival].fires.back()[at] == classes_[own].fires.back()[at])
          gains[own][rival] += 1 / flows[own];
      }
    }
    // A limited pair's true class should take its flows before they can count as errors.
    for (std::size_t called = 0; called < count; ++called) {
      for (const Constraint& constraint : task_.specs[called].constraints) {
        const std::size_t truly = stage_of(constraint.truly.value_or(ClassId::kUnknown));
        if (truly < count) gains[truly][called] += 1;
      }
    }
    std::vector<std::size_t> order = best_order(gains);
    std::ranges::stable_sort(order, {}, [&](std::size_t stage) {
      const StageSpec& spec = task_.specs[stage];
      return std::pair{spec.waits, std::ranges::find(task_.first, spec.label)};
    });
    return order;
  }

  void append(Class& one, bool first_round) {
    const StageSpec& spec = *one.spec;
    const CertifyOptions options = context_.certify_options;
    const std::vector<Trial> tuning =
        one.stages.trials(&StageFits::chosen, tuning_, taken_by_others(one, context_.views.size()));
    std::vector<ViewTrials> views;
    for (const View& view : context_.views) {
      const std::size_t at = views.size();
      views.push_back({view.name});
      // Rhythm is the same midway, so cuts alone would only show that long flows are the harder
      // ones.
      if (spec.by_rhythm && view.name.kind == ViewKind::kCuts) continue;
      views.back().trials = one.stages.trials(&StageFits::final, view, taken_by_others(one, at));
    }
    const bool certifying = !views.empty() && !spec.constraints.empty();
    if (views.empty()) views.push_back({.trials = tuning});

    const Level loosest = one.stages.loosest(&StageFits::final);
    std::optional<SafeLevel> safe;
    if (first_round || one.level) {
      TestPlan plan = plan_tests(spec, tuning, loosest);
      if (!first_round) plan.last = *one.level;
      safe = certifying
                 ? certify(spec, views, plan, options)
                 : SafeLevel{std::min(tuned_level(one, tuning), first_round ? loosest : *one.level),
                             options};
      if (!safe) one.advice = why_disabled(task_, spec, views, loosest, options);
    }
    place(one, safe ? std::optional(safe->level) : std::nullopt);
    for (const Constraint& constraint : spec.constraints) {
      for (std::size_t at = 0; at < views.size(); ++at)
        chain_.evidence[at].limits.push_back(evidence_for(constraint, views[at], safe));
    }

    std::vector<LookStage>& stages =
        chain_.stages.emplace_back(one.stages.stages(one.level.value_or(0)));
    Stage& stage = stages.front().stage;
    if (safe) {
      stage.recall = recall_of(spec, views.front().trials, safe->level);
    } else {
      stages.resize(1);
      stage.enabled = false;
      stage.threshold = 0;
      stage.advice = one.advice;
      stage.gaussian.reset();
      stage.match.reset();
    }
  }

  // Past the last for a label that is no class.
  std::size_t stage_of(ClassId label) const {
    return std::ranges::find(task_.specs, label, &StageSpec::label) - task_.specs.begin();
  }

  // Of the flows that are seen from their start.
  std::optional<Recall> recall_of(const StageSpec& spec, std::span<const Trial> trials,
                                  Level level) const {
    const Dataset& dataset = context_.dataset;
    const Rows& rows = context_.views.empty() ? tuning_.rows : context_.views.front().rows;
    Count flows;
    Count bytes;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (trials[at].label != spec.label || dataset.origins[rows[at]].midway) continue;
      const bool found = trials[at].level <= level;
      const std::uint64_t size = dataset.covers(dataset.bytes) ? dataset.bytes[rows[at]] : 0;
      flows = {flows.events + found, flows.trials + 1};
      bytes = {bytes.events + (found ? size : 0), bytes.trials + size};
    }
    if (flows.trials == 0) return std::nullopt;
    Recall recall{static_cast<float>(flows.rate())};
    if (bytes.trials > 0) recall.bytes = static_cast<float>(bytes.rate());
    return recall;
  }

  Level tuned_level(const Class& one, std::span<const Trial> tuning) const {
    return best_threshold(*one.spec, tuning, one.stages.loosest(&StageFits::chosen),
                          context_.tightening())
        .level;
  }

  Evidence evidence_for(const Constraint& constraint, const ViewTrials& view,
                        const std::optional<SafeLevel>& safe) const {
    Evidence evidence;  // a stage that never fires makes no error
    if (safe && applies(view.name, constraint)) {
      const EvidenceCurve curve(constraint, view);
      evidence = curve.at(safe->level, safe->options);
      if (view.name == ViewName{})
        evidence.audit_burst_factor = curve.burst_factor(safe->level, kNever);
      // It passed for want of any error, and not by a bound.
      if (view.name.kind == ViewKind::kMidway && evidence.bound > constraint.at_most) evidence = {};
    }
    evidence.limit = limit_of(constraint, task_.names);
    return evidence;
  }

  const TrainingContext& context_;
  const Task& task_;
  View tuning_;
  std::vector<Class> classes_;  // in the order of the task's specs
  std::vector<std::size_t> order_;
  bool one_turn_;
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
                         std::span<const ClassFits> fits) {
  return ChainBuilder(context, task, fits).build();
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
