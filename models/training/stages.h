// Trains a task's stages, each against all other labels, and joins them into a chain.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "models/dataset/matrix.h"
#include "models/training/certification.h"
#include "models/training/learner.h"
#include "models/training/split.h"
#include "models/training/stage_specs.h"

namespace flowsieve {

// What all stages of one model share.
struct TrainingContext {
  const Dataset& dataset;
  const Profiles& profiles;
  const Split& split;
  std::span<const View> views;  // none unless there is a limit to certify
  Rule rule;
  CertifyOptions certify_options;
  std::uint64_t seed;

  // Certification will leave a stage about this share of its limits, so tuning aims there.
  double tightening() const { return rule == Rule::kCertified ? 1.0 / 3 : 1; }
};

// The flows on which stages are tried. It knows which of them the stages so far have taken.
class TrialFlows {
 public:
  TrialFlows(const Profiles& profiles, std::span<const ClassId> labels, const View& view)
      : blank_(view.labelled(labels)), taken_(view.rows.size()) {
    for (const Row row : view.rows) profiles_.push_back(profiles.of_row[row]);
  }

  // What the stage would do with each flow, if it came next in the chain.
  std::vector<Trial> trials(const Fit& fit) const {
    std::vector<Trial> trials = blank_;
    for (std::size_t at = 0; at < trials.size(); ++at)
      trials[at].level = taken_[at] ? kNever : fit.levels[profiles_[at]];
    return trials;
  }

  // Takes the flows on which the stage fires at that level.
  void add_stage(const Fit& fit, Level level) {
    for (std::size_t at = 0; at < taken_.size(); ++at) {
      if (fit.levels[profiles_[at]] <= level) taken_[at] = true;
    }
  }

 private:
  std::vector<Trial> blank_;
  std::vector<Profile> profiles_;
  std::vector<bool> taken_;
};

struct TrainedChain {
  std::vector<Stage> stages;
  std::vector<ViewEvidence> evidence;  // for each view or, with none, from tuning
};

// `on_candidate` is called for each one that is tried.
StageFits learn_stage(const TrainingContext& context, const Learner& learner, const Task& task,
                      const StageSpec& spec, const std::function<void()>& on_candidate);

// Orders the stages, and then sets each threshold on the flows that earlier stages leave.
TrainedChain join_stages(const TrainingContext& context, const Task& task,
                         std::span<const StageFits> fits);

// `gains[a][b]` is what is won by putting stage a anywhere before stage b. Finds an order that no
// move of one stage improves.
std::vector<std::size_t> best_order(const Matrix<double>& gains);

}  // namespace flowsieve
