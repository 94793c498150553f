#include <algorithm>

#include "models/training/stages.h"
#include "models/training/tuning.h"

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
  StageTrainer(const TrainingContext& context, const Task& task, const StageSpec& spec)
      : context_(context),
        task_(task),
        spec_(spec),
        positives_(positives_in(context.split.training)),
        gate_(common_protocol(context.profiles, positives_)),
        tuning_(context.profiles, task.labels, plain_view(context.split.tuning)) {}

  StageFits train(const Learner& learner, const std::function<void()>& on_candidate) const {
    StageProblem problem{.fitting = examples_in(context_.split.fitting), .seed = context_.seed};
    // The published rule keeps the very candidate that it measured.
    if (context_.rule == Rule::kCertified) problem.refitting = examples_in(context_.split.training);
    problem.objective = [&](const Fit& fit) {
      on_candidate();
      return objective_of(fit);
    };
    StageFits fits = learner.learn(problem);
    fits = {gated(std::move(fits.chosen)), gated(std::move(fits.final))};
    describe(fits.final.stage);
    return fits;
  }

 private:
  // A stage whose recall collapses under a slightly tighter limit would be a poor one to certify.
  double objective_of(const Fit& fit) const {
    const std::vector<Trial> trials = tuning_.trials(gated(fit));
    const auto objective_at = [&](double tightening) {
      return best_threshold(spec_, trials, fit.loosest, tightening).objective;
    };
    if (context_.rule == Rule::kPublished) return objective_at(1);
    return (objective_at(context_.tightening()) + objective_at(context_.tightening() / 3)) / 2;
  }

  Rows positives_in(const Rows& rows) const {
    return rows_where(rows, [&](Row row) { return task_.labels[row] == spec_.label; });
  }

  bool passes_gate(Profile profile) const {
    return !gate_ || context_.profiles.protocols[profile] == gate_;
  }

  // Negatives that the gate stops would only bend the boundary, unless there are no others.
  Examples examples_in(const Rows& rows) const {
    const Profiles& profiles = context_.profiles;
    const Rows negatives =
        rows_where(rows, [&](Row row) { return task_.labels[row] != spec_.label; });
    const Rows rivals =
        rows_where(negatives, [&](Row row) { return passes_gate(profiles.of_row[row]); });
    Examples examples{thinned(profiles, positives_in(rows)),
                      thinned(profiles, rivals.empty() ? negatives : rivals)};

    // The true class of a limited pair counts ten times, so the stage learns to avoid it most.
    constexpr int kPairRepeats = 9;
    const std::vector<Profile> paired = thinned(
        profiles, rows_where(rivals, [&](Row row) {
          return std::ranges::count(spec_.constraints, task_.labels[row], &Constraint::truly) > 0;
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
        positives_, [&](Row row) { return context_.dataset.filled_window[row]; });
    stage.name = task_.names.name(spec_.label);
    stage.protocol = gate_;
    stage.training_flows = positives_.size();
    stage.full_window_share = static_cast<float>(filled) / static_cast<float>(positives_.size());
  }

  const TrainingContext& context_;
  const Task& task_;
  const StageSpec& spec_;
  Rows positives_;
  std::optional<Protocol> gate_;
  TrialFlows tuning_;
};

}  // namespace

StageFits learn_stage(const TrainingContext& context, const Learner& learner, const Task& task,
                      const StageSpec& spec, const std::function<void()>& on_candidate) {
  return StageTrainer(context, task, spec).train(learner, on_candidate);
}

}  // namespace flowsieve
