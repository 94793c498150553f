#include <algorithm>

#include "models/training/panel.h"
#include "models/training/risk.h"
#include "models/training/stages.h"

namespace flowsieve {
namespace {

// The one protocol of all these rows, if there is one.
std::optional<Protocol> common_protocol(const Profiles& profiles, const Rows& rows) {
  const auto protocol_of = [&](Row row) { return profiles.protocols[profiles.of_row[row]]; };
  const bool mixed =
      std::ranges::adjacent_find(rows, std::not_equal_to{}, protocol_of) != rows.end();
  return mixed ? std::nullopt : protocol_of(rows.front());
}

Rows rows_where(const Rows& rows, auto holds) {
  Rows kept;
  std::ranges::copy_if(rows, std::back_inserter(kept), holds);
  return kept;
}

class StageTrainer {
 public:
  StageTrainer(const Course& course, const Task& task, const Goal& goal)
      : course_(course),
        task_(task),
        goal_(goal),
        positives_(positives_in(course.split.training)),
        gate_(common_protocol(course.profiles, positives_)),
        tuning_(course.profiles, task.labels, course.split.tuning) {}

  Learned train(const Learner& learner, const std::function<void()>& on_candidate) const {
    Lesson lesson{.fitting = examples_in(course_.split.fitting), .seed = course_.seed};
    // The published rule keeps the very candidate that it measured.
    if (course_.rule == Rule::kCertified) lesson.refitting = examples_in(course_.split.training);
    lesson.risk = [&](const Fit& fit) {
      on_candidate();
      return risk_of(fit);
    };
    Learned learned = learner.learn(lesson);
    learned = {gated(std::move(learned.chosen)), gated(std::move(learned.final))};
    describe(learned.final.stage);
    return learned;
  }

 private:
  // A stage whose recall collapses under a slightly tighter limit would be a poor one to certify.
  double risk_of(const Fit& fit) const {
    const std::vector<Trial> trials = tuning_.trials(gated(fit));
    const auto risk_at = [&](double tightening) {
      return best_threshold(goal_, trials, fit.loosest, tightening).risk;
    };
    if (course_.rule == Rule::kPublished) return risk_at(1);
    return (risk_at(course_.tightening()) + risk_at(course_.tightening() / 3)) / 2;
  }

  Rows positives_in(const Rows& rows) const {
    return rows_where(rows, [&](Row row) { return task_.labels[row] == goal_.label; });
  }

  bool passes_gate(Profile profile) const {
    return !gate_ || course_.profiles.protocols[profile] == gate_;
  }

  // Negatives that the gate stops would only bend the boundary, unless there are no others.
  Examples examples_in(const Rows& rows) const {
    const Profiles& profiles = course_.profiles;
    const Rows negatives =
        rows_where(rows, [&](Row row) { return task_.labels[row] != goal_.label; });
    const Rows rivals =
        rows_where(negatives, [&](Row row) { return passes_gate(profiles.of_row[row]); });
    Examples examples{thinned(profiles, positives_in(rows)),
                      thinned(profiles, rivals.empty() ? negatives : rivals)};

    // The true class of a limited pair counts ten times, so the stage learns to avoid it most.
    constexpr int kPairRepeats = 9;
    const std::vector<Profile> paired = thinned(
        profiles, rows_where(rivals, [&](Row row) {
          return std::ranges::count(goal_.constraints, task_.labels[row], &Constraint::truly) > 0;
        }));
    for (int repeat = 0; repeat < kPairRepeats; ++repeat) {
      examples.negatives.insert(examples.negatives.end(), paired.begin(), paired.end());
    }
    return examples;
  }

  Fit gated(Fit fit) const {
    for (Profile profile = 0; profile < fit.levels.size(); ++profile) {
      if (!passes_gate(profile)) fit.levels[profile] = kNever;
    }
    return fit;
  }

  void describe(Stage& stage) const {
    const auto filled = std::ranges::count_if(
        positives_, [&](Row row) { return course_.dataset.filled_window[row]; });
    stage.name = task_.names.name(goal_.label);
    stage.protocol = gate_;
    stage.training_flows = positives_.size();
    stage.full_window_share = static_cast<float>(filled) / static_cast<float>(positives_.size());
  }

  const Course& course_;
  const Task& task_;
  const Goal& goal_;
  Rows positives_;
  std::optional<Protocol> gate_;
  Panel tuning_;
};

}  // namespace

Learned learn_stage(const Course& course, const Learner& learner, const Task& task,
                    const Goal& goal, const std::function<void()>& on_candidate) {
  return StageTrainer(course, task, goal).train(learner, on_candidate);
}

}  // namespace flowsieve
