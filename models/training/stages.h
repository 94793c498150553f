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
  const Split& split;
  std::span<const View> views;  // none unless there is a limit to certify
  const TrainOptions& options;
  CertifyOptions certify_options;

  // Certification will leave a stage about this share of its limits, so tuning aims there.
  double tightening() const { return options.rule == Rule::kCertified ? 1.0 / 3 : 1; }
};

// `on_candidate` is called for each one that is tried. Gives nothing if the look is taken at no
// flow of the class, or at no other.
std::optional<StageFits> learn_stage(const TrainingContext& context, const Profiles& profiles,
                                     const Learner& learner, const Task& task,
                                     const StageSpec& spec,
                                     const std::function<void()>& on_candidate);

// A class's stage at one look.
struct LookFit {
  const Profiles* profiles;
  const StageFits* fits;

  // Stages with a lower one come first, whatever their class. Each further stretch adds one.
  std::uint8_t turn;
};

// A class's stages, in the order of the looks.
using ClassFits = std::vector<LookFit>;

struct LookStage {
  std::uint8_t turn;  // of its fit
  Stage stage;
};

struct TrainedChain {
  // The classes in order, each with the stage of its first look and any later ones.
  std::vector<std::vector<LookStage>> stages;
  std::vector<ViewEvidence> evidence;  // for each view or, with none, from tuning
};

// Orders the classes, and then sets their thresholds on the flows that earlier stages leave.
TrainedChain join_stages(const TrainingContext& context, const Task& task,
                         std::span<const ClassFits> fits);

// `gains[a][b]` is what is won by putting stage a anywhere before stage b. Finds an order that no
// move of one stage improves.
std::vector<std::size_t> best_order(const Matrix<double>& gains);

}  // namespace flowsieve
