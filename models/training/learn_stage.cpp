#include <algorithm>

#include "models/training/stages.h"
#include "models/training/tuning.h"

namespace flowsieve {
namespace {

// The one protocol of all these rows, if there is one.
std::optional<Protocol> common_protocol(const Profiles& profiles, const Rows& rows) {
  const auto protocol_of = [&](Row row) {
    return profiles.protocols[profiles.of_row[row].front()];
  };
  const bool mixed =
      std::ranges::adjacent_find(rows, std::not_equal_to{}, protocol_of) != rows.end();
  return mixed || rows.empty() ? std::nullopt : protocol_of(rows.front());
}

Rows rows_where(const Rows& rows, auto holds) {
  Rows kept;
  std::ranges::copy_if(rows, std::back_inserter(kept), holds);
  return kept;
}

class StageTrainer {
 public:
  StageTrainer(const TrainingContext& context, const Profiles& profiles, const Task& task,
               const StageSpec& spec)
      : context_(context),
        profiles_(profiles),
        task_(task),
        spec_(spec),
        gate_(common_protocol(profiles, positives_in(context.split.training))) {}

  std::optional<StageFits> train(const Learner& learner,
                                 const std::function<void()>& on_candidate) const {
    StageProblem problem{.fitting = examples_in(context_.split.fitting),
                         .seed = context_.options.seed};
    if (problem.fitting.positives.empty() || problem.fitting.negatives.empty()) return std::nullopt;
    // The published rule keeps the very candidate that it measured.
    if (context_.options.rule == Rule::kCertified)
      problem.refitting = examples_in(context_.split.training);
    problem.judged = profiles_.of(context_.split.tuning);
    std::erase_if(problem.judged, [&](Profile profile) { return !passes_gate(profile); });
    std::ranges::sort(problem.judged);
    problem.judged.erase(std::ranges::unique(problem.judged).begin(), problem.judged.end());
    problem.objective = [&](const Fit& fit) {
      on_candidate();
      return objective_of(fit);
    };
    StageFits fits = learner.learn(problem);
    fits.objective = objective_of(fits.chosen);
    fits.chosen = gated(std::move(fits.chosen));
    fits.final = gated(std::move(fits.final));
    describe(fits.final.stage);
    return fits;
  }

 private:
  // A stage whose recall collapses under a slightly tighter limit would be a poor one to certify.
  double objective_of(const Fit& fit) const {
    std::vector<Trial> trials;
    for (const Row row : context_.split.tuning) {
      if ((is_own_cut(row) && !spec_.by_rhythm) || is_left_to_rhythm(row)) continue;
      Trial& trial = trials.emplace_back(Trial{task_.labels[row], kNever});
      for (const Profile profile : profiles_.of_row[row]) {
        if (profile != kNoProfile && passes_gate(profile))
          trial.level = std::min(trial.level, fit.levels[profile]);
      }
    }
    const auto objective_at = [&](double tightening) {
      return best_threshold(spec_, trials, fit.loosest, tightening).objective;
    };
    if (context_.options.rule == Rule::kPublished) return objective_at(1);
    return (objective_at(context_.tightening()) + objective_at(context_.tightening() / 3)) / 2;
  }

  bool is_own_cut(Row row) const {
    return context_.dataset.origins[row].midway && task_.labels[row] == spec_.label;
  }

  // Midway, most flows are full datagrams and their acknowledgements. A window's stage that learned
  // to name its own would name others' too.
  Rows positives_in(const Rows& rows) const {
    return rows_where(rows, [&](Row row) {
      return task_.labels[row] == spec_.label && profiles_.has(row) &&
             (spec_.by_rhythm || !is_own_cut(row));
    });
  }

  // The first stretch of a flow may be its set-up, so it is an example only if there is no other.
  std::vector<Profile> past_set_up(const Rows& rows) const {
    std::vector<Profile> all;
    for (const Row row : rows) {
      const std::vector<Profile> own = profiles_.of({&row, 1});
      const bool skips = own.size() > 1 && !context_.dataset.origins[row].midway;
      all.insert(all.end(), own.begin() + (skips ? 1 : 0), own.end());
    }
    return all;
  }

  // A stage that waits need not tell its class from those that a look at rhythm names.
  bool is_left_to_rhythm(Row row) const {
    if (!spec_.waits) return false;
    const auto spec = std::ranges::find(task_.specs, task_.labels[row], &StageSpec::label);
    return spec != task_.specs.end() && spec->by_rhythm;
  }

  bool is_negative(Row row) const {
    return task_.labels[row] != spec_.label && profiles_.has(row) && !is_left_to_rhythm(row);
  }

  bool passes_gate(Profile profile) const {
    return !gate_ || profiles_.protocols[profile] == gate_;
  }

  // Negatives that the gate stops would only bend the boundary, unless there are no others.
  Examples examples_in(const Rows& rows) const {
    const Rows negatives = rows_where(rows, [&](Row row) { return is_negative(row); });
    const Rows rivals =
        rows_where(negatives, [&](Row row) { return passes_gate(profiles_.of_row[row].front()); });
    Examples examples{thinned(profiles_, past_set_up(positives_in(rows))),
                      thinned(profiles_, profiles_.of(rivals.empty() ? negatives : rivals))};

    // The true class of a limited pair counts ten times, so the stage learns to avoid it most.
    constexpr int kPairRepeats = 9;
    const std::vector<Profile> paired =
        thinned(profiles_, profiles_.of(rows_where(rivals, [&](Row row) {
          return std::ranges::count(spec_.constraints, task_.labels[row], &Constraint::truly) > 0;
        })));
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
    const Rows flows = rows_where(context_.split.training, [&](Row row) {
      return task_.labels[row] == spec_.label && !is_own_cut(row) &&
             (spec_.by_rhythm || profiles_.has(row));
    });
    const std::size_t filled = std::ranges::count_if(
        flows, [&](Row row) { return context_.options.fills_window(context_.dataset, row); });
    stage.name = task_.names.name(spec_.label);
    stage.protocol = gate_;
    if (spec_.by_rhythm) stage.turn = Turn::kRhythm;
    if (spec_.waits) stage.turn = Turn::kLast;
    stage.training_flows = flows.size();
    stage.full_window_share = static_cast<float>(Count{filled, flows.size()}.rate());
  }

  const TrainingContext& context_;
  const Profiles& profiles_;
  const Task& task_;
  const StageSpec& spec_;
  std::optional<Protocol> gate_;
};

}  // namespace

std::optional<StageFits> learn_stage(const TrainingContext& context, const Profiles& profiles,
                                     const Learner& learner, const Task& task,
                                     const StageSpec& spec,
                                     const std::function<void()>& on_candidate) {
  return StageTrainer(context, profiles, task, spec).train(learner, on_candidate);
}

}  // namespace flowsieve
