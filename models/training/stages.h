// Trains a task's stages, each against all other labels, and joins them into a chain.
#pragma once

#include <functional>
#include <vector>

#include "models/training/certification.h"
#include "models/training/learner.h"
#include "models/training/split.h"
#include "models/training/task.h"

namespace flowsieve {

// What all stages of one model share.
struct Course {
  const Dataset& dataset;
  const Profiles& profiles;
  const Split& split;
  Rule rule;
  Assurance assurance;
  std::uint64_t seed;

  // Certification will leave a stage about this share of its limits, so tuning aims there.
  double tightening() const { return rule == Rule::kCertified ? 1.0 / 3 : 1; }
};

struct TrainedChain {
  std::vector<Stage> stages;
  std::vector<Evidence> evidence;
  std::vector<Evidence> full_window_evidence;
};

// `on_candidate` is called for each one that is tried.
Learned learn_stage(const Course& course, const Learner& learner, const Task& task,
                    const Goal& goal, const std::function<void()>& on_candidate);

// Orders the stages, and then sets each threshold on the flows that earlier stages leave.
TrainedChain join_stages(const Course& course, const Task& task, std::span<const Learned> learned);

}  // namespace flowsieve
