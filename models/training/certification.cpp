#include "models/training/certification.h"

#include <algorithm>
#include <cmath>

#include "models/evaluation/binomial.h"

namespace flowsieve {
namespace {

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

  // The variance of the error rate as the blocks show it, over that of independent flows.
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

class Jury {
 public:
  Jury(const Goal& goal, std::span<const Trial> trials, Assurance assurance) {
    for (const Constraint& constraint : goal.constraints) {
      witnesses_.emplace_back(constraint, trials, assurance);
    }
  }

  double load(Level level) const {
    double most = 0;
    for (const Witness& witness : witnesses_) most = std::max(most, witness.load(level));
    return most;
  }

 private:
  std::vector<Witness> witnesses_;
};

}  // namespace

Witness::Witness(const Constraint& constraint, std::span<const Trial> trials, Assurance assurance)
    : at_most_(constraint.at_most),
      assurance_(assurance),
      errors_(error_curve(constraint, trials)),
      dispersions_(dispersion_curve(constraint, trials)) {
  Level level = kNever - 1;
  while (level > 0 && errors_[level].rate() > at_most_) --level;
  dispersion_at_limit_ = dispersions_[level];
}

Evidence Witness::at(Level level) const {
  const Count count = errors_[level];
  Evidence evidence{.flows = count.trials, .errors = count.events, .seen = count.rate()};
  evidence.burst_factor = std::max(dispersions_[level], dispersion_at_limit_);
  evidence.bound =
      upper_bound(static_cast<double>(count.events) / evidence.burst_factor,
                  static_cast<double>(count.trials) / evidence.burst_factor, assurance_.risk);
  if (assurance_.drift_margin) evidence.drift_margin = evidence.seen;
  return evidence;
}

double Witness::load(Level level) const {
  const Evidence evidence = at(level);
  return (evidence.bound + evidence.drift_margin) / at_most_;
}

Walk plan_walk(const Goal& goal, std::span<const Trial> tuning, Level loosest,
               Assurance assurance) {
  // Past the SVM's own boundary, false alarms must buy some recall.
  constexpr double kLeastRecallLeft = 0.005;
  const Curve recall = recall_curve(goal.label, tuning);
  Walk walk{.last = std::min(kNaturalLevel, loosest)};
  while (recall[loosest].rate() - recall[walk.last].rate() > kLeastRecallLeft) ++walk.last;

  // The strictest levels make too few calls to prove an FDR, so begin where the proof is easiest.
  if (std::ranges::count(goal.constraints, Rate::kFdr, &Constraint::rate) > 0) {
    const Jury jury(goal, tuning, assurance);
    double least = HUGE_VAL;
    for (Level level = 0; level <= walk.last; ++level) {
      const double load = jury.load(level);
      if (load <= least) std::tie(least, walk.first) = std::pair{load, level};
    }
  }
  return walk;
}

std::optional<Level> certify(const Goal& goal, std::span<const Trial> held_out, Walk walk,
                             Assurance assurance) {
  const Jury jury(goal, held_out, assurance);
  std::optional<Level> safe;
  for (Level level = walk.first; level <= walk.last && jury.load(level) <= 1; ++level) safe = level;
  if (!safe) return safe;
  const Count found = recall_curve(goal.label, held_out)[*safe];
  return found.events == 0 && found.trials > 0 ? std::nullopt : safe;
}

}  // namespace flowsieve
