#include <algorithm>

#include "models/training/order.h"
#include "models/training/panel.h"
#include "models/training/risk.h"
#include "models/training/stages.h"

namespace flowsieve {
namespace {

class ChainBuilder {
 public:
  ChainBuilder(const Course& course, const Task& task)
      : course_(course),
        task_(task),
        tuning_(panel_of(course.split.tuning)),
        held_out_(panel_of(course.split.held_out)) {}

  // Where two stages fire on a flow, the one that is right should come first.
  std::vector<std::size_t> choose_order(std::span<const Learned> learned) const {
    std::vector<Level> levels;
    levels.reserve(learned.size());
    for (std::size_t stage = 0; stage < learned.size(); ++stage) {
      levels.push_back(tuned_level(task_.goals[stage], learned[stage].chosen));
    }
    Matrix<double> gains(learned.size(), learned.size());
    for (const Row row : course_.split.tuning) {
      const auto fires = [&](std::size_t stage) {
        return learned[stage].chosen.levels[course_.profiles.of_row[row]] <= levels[stage];
      };
      const std::size_t own = stage_of(task_.labels[row]);
      if (own == learned.size() || !fires(own)) continue;
      const double recall = 1 / static_cast<double>(learned[own].final.stage.training_flows);
      for (std::size_t rival = 0; rival < learned.size(); ++rival) {
        if (fires(rival)) gains[own][rival] += recall;
      }
    }
    // A limited pair's true class should take its flows before they can count as errors.
    for (std::size_t called = 0; called < learned.size(); ++called) {
      for (const Constraint& constraint : task_.goals[called].constraints) {
        const std::size_t truly = stage_of(constraint.truly.value_or(ClassId::kUnknown));
        if (truly < learned.size()) gains[truly][called] += 1;
      }
    }
    std::vector<std::size_t> order = best_order(gains);
    std::ranges::stable_sort(order, {}, [&](std::size_t stage) {
      return std::ranges::find(task_.first, task_.goals[stage].label);
    });
    return order;
  }

  void append(const Goal& goal, const Learned& learned) {
    const bool certifying = course_.rule == Rule::kCertified && !goal.constraints.empty();
    const std::vector<Trial> trials = (certifying ? held_out_ : tuning_).trials(learned.final);
    const Level loosest = learned.final.loosest;
    const std::optional<SafeLevel> safe =
        certifying
            ? certify(goal, trials, plan_walk(goal, tuning_.trials(learned.chosen), loosest),
                      course_.assurance)
            : SafeLevel{std::min(tuned_level(goal, learned.chosen), loosest), course_.assurance};
    for (const Constraint& constraint : goal.constraints) {
      chain_.evidence.push_back(evidence_for(constraint, trials, safe));
      chain_.full_window_evidence.push_back(
          evidence_for(constraint, with_full_windows(trials), safe));
    }

    Stage& stage = chain_.stages.emplace_back(learned.final.stage);
    if (safe) {
      stage.threshold = threshold_of(safe->level);
      held_out_.pass_through(learned.final, safe->level);
      tuning_.pass_through(learned.chosen, safe->level);
    } else {
      stage.enabled = false;
      stage.gaussian.reset();
      stage.match.reset();
    }
  }

  TrainedChain take() { return std::move(chain_); }

 private:
  // Past the last for a label that is no class.
  std::size_t stage_of(ClassId label) const {
    return std::ranges::find(task_.goals, label, &Goal::label) - task_.goals.begin();
  }

  Panel panel_of(const Rows& rows) const {
    std::vector<std::uint32_t> blocks;
    if (course_.split.kind != SplitKind::kStratified) blocks = time_blocks(course_.dataset, rows);
    return {course_.profiles, task_.labels, rows, blocks, course_.dataset.filled_window};
  }

  Level tuned_level(const Goal& goal, const Fit& fit) const {
    return best_threshold(goal, tuning_.trials(fit), fit.loosest, course_.tightening()).level;
  }

  Evidence evidence_for(const Constraint& constraint, std::span<const Trial> trials,
                        const std::optional<SafeLevel>& safe) const {
    Evidence evidence;  // a stage that never fires makes no error
    if (safe) evidence = Witness(constraint, trials).at(safe->level, safe->assurance);
    evidence.limit = limit_of(constraint, task_.names);
    return evidence;
  }

  const Course& course_;
  const Task& task_;
  Panel tuning_;
  Panel held_out_;
  TrainedChain chain_;
};

}  // namespace

TrainedChain join_stages(const Course& course, const Task& task, std::span<const Learned> learned) {
  ChainBuilder builder(course, task);
  for (const std::size_t stage : builder.choose_order(learned)) {
    builder.append(task.goals[stage], learned[stage]);
  }
  return builder.take();
}

}  // namespace flowsieve
