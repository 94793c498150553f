// Fits one stage. A learner knows its kernel, and nothing of limits or of the chain.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "models/chain/model.h"
#include "models/statistics/curves.h"
#include "models/training/profiles.h"

namespace flowsieve {

struct Examples {
  std::vector<Profile> positives;
  std::vector<Profile> negatives;
};

struct Fit {
  Stage stage;                // its kernel's part and bias
  std::vector<Level> levels;  // at which each profile first fires
  Level loosest = kNever - 1;
};

struct StageProblem {
  Examples fitting;                             // candidates are fitted on these
  std::optional<Examples> refitting;            // the best one is then fitted again on these
  std::function<double(const Fit&)> objective;  // to minimise; measured on other flows
  std::vector<Profile> judged;                  // all whose levels that reads
  std::uint64_t seed = 0;
};

struct StageFits {
  Fit chosen;  // the candidate with the least objective
  Fit final;   // the same, after any refitting
  double objective = 0;
};

class Learner {
 public:
  virtual ~Learner() = default;

  // May run on several threads at once.
  virtual StageFits learn(const StageProblem& stage) const = 0;
};

// The profiles must outlive these.
std::unique_ptr<Learner> gaussian_learner(const Profiles& profiles, std::span<const Axis> axes,
                                          bool outliers_unknown, double vectors_per_point);
std::unique_ptr<Learner> match_learner(const Profiles& profiles, std::span<const Pattern> patterns,
                                       std::span<const Row> training);

}  // namespace flowsieve
