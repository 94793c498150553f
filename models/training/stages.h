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
  Rule rule;
  CertifyOptions certify_options;
  std::uint64_t seed;

  // Certification will leave a stage about this share of its limits, so tuning aims there.
  double tightening() const { return rule == Rule::kCertified ? 1.0 / 3 : 1; }
};

// The flows on which stages are tried. It knows which of them the stages so far have taken.
class TrialFlows {
 public:
  TrialFlows(const Profiles& profiles, std::span<const ClassId> labels, const Rows& rows,
             std::span<const std::uint32_t> blocks = {},
             const std::vector<bool>& filled_window = {}) {
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Row row = rows[index];
      flows_.push_back({profiles.of_row[row], labels[row], blocks.empty() ? 0 : blocks[index],
                        filled_window.empty() || filled_window[row]});
    }
  }

  // What the stage would do with each flow, if it came next in the chain.
  std::vector<Trial> trials(const Fit& fit) const {
    std::vector<Trial> trials;
    trials.reserve(flows_.size());
    for (const Entry& flow : flows_) {
      trials.push_back({flow.label, flow.taken ? kNever : fit.levels[flow.profile], flow.block,
                        flow.filled_window});
    }
    return trials;
  }

  // Takes the flows on which the stage fires at that level.
  void add_stage(const Fit& fit, Level level) {
    for (Entry& flow : flows_) flow.taken |= fit.levels[flow.profile] <= level;
  }

 private:
  struct Entry {
    Profile profile;
    ClassId label;
    std::uint32_t block;
    bool filled_window;
    bool taken = false;
  };

  std::vector<Entry> flows_;
};

struct TrainedChain {
  std::vector<Stage> stages;
  std::vector<Evidence> evidence;
  std::vector<Evidence> full_window_evidence;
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
