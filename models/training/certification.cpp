#include "models/training/certification.h"

#include <algorithm>
#include <cmath>

#include "models/statistics/binomial.h"
#include "models/training/dispersion.h"

namespace flowsieve {
namespace {

// A few errors cannot show how bursty they are, so this many of the closest calls stand in.
constexpr std::uint64_t kErrorsToSeeBursts = 10;
constexpr std::uint64_t kCrowdOfTies = 100;

// What follows is empirical. This is by how many times the rate seen may grow. An FDR also moves
// with the mix of classes, the more so when its errors come from a few bursts.
double growth_of(Rate rate, const Evidence& evidence) {
  constexpr double kLeastForFdr = 1.5;
  constexpr double kFewErrors = 20;
  if (rate == Rate::kFar) return 1;
  const double fewness = kFewErrors / std::max(static_cast<double>(evidence.errors), kFewErrors);
  return std::max(evidence.burst_factor * fewness, kLeastForFdr);
}

// New kinds of flow score lower than a stage's own, and most of them lower than its boundary. This
// is the share of all negatives that is taken to fire for that reason: 0.12% at the boundary.
double novelty_at(Level level) {
  constexpr double kOutOfReach = 0.7;
  constexpr double kSharePerSquare = 0.0025;
  const double depth = std::max(kOutOfReach - threshold_of(level), 0.0);
  return kSharePerSquare * depth * depth;
}

// The levels at which testing begins, each with an equal part of the risk. A FAR is easiest to
// prove at the strictest. An FDR also needs enough calls, and where it has them and is still low is
// not known. So it starts at a few numbers of calls, which the labels do not affect.
std::vector<Level> starting_levels(const Goal& goal, std::span<const Trial> trials, Walk walk,
                                   double risk) {
  constexpr std::size_t kMostStarts = 3;
  std::uint64_t least_calls = 0;
  for (const Constraint& constraint : goal.constraints) {
    if (constraint.rate != Rate::kFdr) continue;
    least_calls = std::max(least_calls, trials_needed(constraint.at_most, risk));
  }
  if (least_calls == 0) return {0};

  const Curve curve = error_curve({Rate::kFdr, goal.label}, trials);
  const auto expected =
      static_cast<std::uint64_t>(walk.prevalence * static_cast<double>(trials.size()));
  std::uint64_t calls = std::max(least_calls, expected * 3 / 5);
  std::vector<Level> starts;
  do {
    const auto level = std::ranges::lower_bound(curve, calls, {}, &Count::trials) - curve.begin();
    starts.push_back(std::min(static_cast<Level>(level), walk.last));
    calls /= 2;
  } while (calls >= least_calls * 3 / 2 && starts.size() < kMostStarts);
  return starts;
}

}  // namespace

std::vector<Trial> with_full_windows(std::span<const Trial> trials) {
  std::vector<Trial> filled;
  std::ranges::copy_if(trials, std::back_inserter(filled), &Trial::filled_window);
  return filled;
}

Witness::Witness(const Constraint& constraint, std::span<const Trial> trials)
    : constraint_(constraint),
      negatives_(std::ranges::count_if(
          trials, [&](const Trial& trial) { return constraint.forbids(trial.label); })),
      errors_(error_curve(constraint, trials)),
      dispersions_(dispersion_curve(constraint, trials)) {
  const std::uint64_t errors = std::min(kErrorsToSeeBursts, errors_.back().events);
  const auto reached = std::ranges::lower_bound(errors_, errors, {}, &Count::events);
  least_dispersion_ = dispersions_[reached - errors_.begin()];
  // All flows far from a stage tie at its bias. Drawing a few of so many thins their bursts alike.
  if (reached->events > kCrowdOfTies) {
    least_dispersion_ = 1 + (least_dispersion_ - 1) * Count{errors, reached->events}.rate();
  }
}

double Witness::drift(Level level, const Evidence& evidence) const {
  const double novelty = novelty_at(level) * Count{negatives_, evidence.flows}.rate();
  return std::max(growth_of(constraint_.rate, evidence) * evidence.seen, novelty);
}

Evidence Witness::at(Level level, Assurance assurance) const {
  const Count count = errors_[level];
  Evidence evidence{.flows = count.trials, .errors = count.events, .seen = count.rate()};
  evidence.burst_factor = std::max(dispersions_[level], least_dispersion_);
  evidence.bound =
      upper_bound(static_cast<double>(count.events) / evidence.burst_factor,
                  static_cast<double>(count.trials) / evidence.burst_factor, assurance.risk);
  if (assurance.drift_margin) {
    // Chance and drift are independent, so they add as standard deviations do.
    const double chance = evidence.bound - evidence.seen;
    evidence.drift_margin = std::hypot(chance, drift(level, evidence)) - chance;
  }
  return evidence;
}

bool Witness::is_safe(Level level, Assurance assurance) const {
  const Evidence evidence = at(level, assurance);
  return evidence.bound + evidence.drift_margin <= constraint_.at_most;
}

Walk plan_walk(const Goal& goal, std::span<const Trial> tuning, Level loosest) {
  // Past the SVM's own boundary, false alarms must buy some recall.
  constexpr double kLeastRecallLeft = 0.005;
  const Curve recall = recall_curve(goal.label, tuning);
  Walk walk{.last = std::min(kNaturalLevel, loosest),
            .prevalence = Count{recall.front().trials, tuning.size()}.rate()};
  while (recall[loosest].rate() - recall[walk.last].rate() > kLeastRecallLeft) ++walk.last;
  return walk;
}

std::optional<SafeLevel> certify(const Goal& goal, std::span<const Trial> held_out, Walk walk,
                                 Assurance assurance) {
  std::vector<Witness> witnesses;
  for (const Constraint& constraint : goal.constraints) {
    witnesses.emplace_back(constraint, held_out);
    if (assurance.full_windows) witnesses.emplace_back(constraint, with_full_windows(held_out));
  }
  const std::vector<Level> starts = starting_levels(goal, held_out, walk, assurance.risk);
  const double risk_per_start = assurance.risk / static_cast<double>(starts.size());

  std::optional<SafeLevel> safe;
  assurance.risk = 0;
  for (Level level = 0; level <= walk.last; ++level) {
    assurance.risk += risk_per_start * static_cast<double>(std::ranges::count(starts, level));
    const auto passes = [&](const Witness& witness) { return witness.is_safe(level, assurance); };
    if (assurance.risk > 0 && std::ranges::all_of(witnesses, passes)) {
      safe = {level, assurance};
    } else {
      assurance.risk = 0;
    }
  }
  if (!safe) return safe;
  const Count found = recall_curve(goal.label, held_out)[safe->level];
  return found.events == 0 && found.trials > 0 ? std::nullopt : safe;
}

}  // namespace flowsieve
