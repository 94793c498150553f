#include "models/statistics/curves.h"

#include <algorithm>
#include <cmath>

namespace flowsieve {
namespace {

// Of the trials that `counts`, how many fire at each level.
Curve firing_curve(std::span<const Trial> trials, auto counts) {
  std::vector<std::uint64_t> first_firing(kNever + 1);
  std::uint64_t total = 0;
  for (const Trial& trial : trials) {
    if (!counts(trial.label)) continue;
    ++first_firing[trial.level];
    ++total;
  }
  Curve curve(kNever);
  std::uint64_t fired = 0;
  for (Level level = 0; level < kNever; ++level)
    curve[level] = {fired += first_firing[level], total};
  return curve;
}

// Errors and trials by block of time, with the sums that give their dispersion at any moment.
class BlockCounts {
 public:
  void add(std::uint32_t block, double errors, double trials) {
    if (block >= blocks_.size()) blocks_.resize(block + 1);
    Block& counts = blocks_[block];
    account(counts, -1);
    counts.errors += errors;
    counts.trials += trials;
    account(counts, 1);
  }

  double dispersion() const {
    if (used_ < 2 || total_.errors == 0 || total_.errors == total_.trials) return 1;
    const double rate = total_.errors / total_.trials;
    const double spread = errors_squared_ - 2 * rate * products_ + rate * rate * trials_squared_;
    return std::max(spread * used_ / (used_ - 1) / (total_.errors * (1 - rate)), 1.0);
  }

 private:
  struct Block {
    double errors = 0;
    double trials = 0;
  };

  void account(const Block& block, double sign) {
    total_.errors += sign * block.errors;
    total_.trials += sign * block.trials;
    errors_squared_ += sign * block.errors * block.errors;
    products_ += sign * block.errors * block.trials;
    trials_squared_ += sign * block.trials * block.trials;
    if (block.trials > 0) used_ += sign;
  }

  std::vector<Block> blocks_;
  Block total_;
  double errors_squared_ = 0;
  double products_ = 0;
  double trials_squared_ = 0;
  double used_ = 0;
};

}  // namespace

Level level_of(float score) {
  const double level = std::floor((kTopScore - double{score}) * kLevelsPerUnit + 0.5);
  return static_cast<Level>(std::clamp<double>(level, 0, kNever));
}

Curve recall_curve(ClassId label, std::span<const Trial> trials) {
  return firing_curve(trials, [&](ClassId other) { return other == label; });
}

Curve error_curve(const Constraint& constraint, std::span<const Trial> trials) {
  Curve errors = firing_curve(trials, [&](ClassId label) { return constraint.forbids(label); });
  if (constraint.rate == Rate::kFdr) {
    const Curve calls = firing_curve(trials, [](ClassId /*any*/) { return true; });
    for (Level level = 0; level < kNever; ++level) errors[level].trials = calls[level].events;
  }
  return errors;
}

std::vector<double> dispersion_curve(const Constraint& constraint, std::span<const Trial> trials) {
  const bool among_calls = constraint.rate == Rate::kFdr;
  BlockCounts counts;
  std::vector<std::vector<Trial>> firing(kNever + 1);
  for (const Trial& trial : trials) {
    if (!among_calls && constraint.forbids(trial.label)) counts.add(trial.block, 0, 1);
    if (trial.level < kNever) firing[trial.level].push_back(trial);
  }
  std::vector<double> curve(kNever);
  for (Level level = 0; level < kNever; ++level) {
    for (const Trial& trial : firing[level]) {
      counts.add(trial.block, constraint.forbids(trial.label), among_calls);
    }
    curve[level] = counts.dispersion();
  }
  return curve;
}

}  // namespace flowsieve
