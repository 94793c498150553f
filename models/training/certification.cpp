#include "models/training/certification.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/evaluation/wording.h"
#include "models/statistics/binomial.h"
#include "models/statistics/curves.h"

namespace flowsieve {
namespace {

// A few errors cannot show how bursty they are, so this many of the closest calls stand in.
constexpr std::uint64_t kErrorsToSeeBursts = 10;
constexpr std::uint64_t kManyTies = 100;

// The drift margin rests on the next two estimates, which are empirical.
//
// The factor by which the rate seen may grow. An FDR also moves with the mix of classes, the more
// so when its errors come from a few bursts.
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
std::vector<Level> starting_levels(const StageSpec& spec, std::span<const Trial> trials,
                                   TestPlan plan, double risk) {
  constexpr std::size_t kMostStarts = 3;
  std::uint64_t least_calls = 0;
  for (const Constraint& constraint : spec.constraints) {
    if (constraint.rate != Rate::kFdr) continue;
    least_calls = std::max(least_calls, trials_needed(constraint.at_most, risk));
  }
  if (least_calls == 0) return {0};

  const Curve curve = error_curve({Rate::kFdr, spec.label}, trials);
  const auto expected =
      static_cast<std::uint64_t>(plan.prevalence * static_cast<double>(trials.size()));
  std::uint64_t calls = std::max(least_calls, expected * 3 / 5);
  std::vector<Level> starts;
  do {
    const auto level = std::ranges::lower_bound(curve, calls, {}, &Count::trials) - curve.begin();
    starts.push_back(std::min(static_cast<Level>(level), plan.last));
    calls /= 2;
  } while (calls >= least_calls * 3 / 2 && starts.size() < kMostStarts);
  return starts;
}

// Whether a flow of this label is in the rate's denominator, for a stage that makes no mistake.
bool in_denominator(const Constraint& constraint, ClassId label) {
  return constraint.rate == Rate::kFar ? constraint.forbids(label) : label == constraint.called;
}

std::string denominator_in_words(const Limit& limit) {
  if (limit.rate == Rate::kFdr) return limit.called;
  return limit.truly.value_or("classes other than " + limit.called);
}

// Says in words how many flows the limit lacks, if any.
std::optional<std::string> missing_flows(const Task& task, const Constraint& constraint,
                                         const Split& split, double risk) {
  const auto count = [&](const Rows& rows) -> std::uint64_t {
    return std::ranges::count_if(
        rows, [&](Row row) { return in_denominator(constraint, task.labels[row]); });
  };
  const std::uint64_t held_out = count(split.held_out);
  const std::uint64_t needed = trials_needed(constraint.at_most, risk);
  if (held_out >= needed) return std::nullopt;
  const Limit limit = limit_of(constraint, task.names);
  const auto more = std::ceil(static_cast<double>(needed - held_out) / split.held_out_share);
  return fmt::format("{} ≤ {} needs at least {} more flows of {} (the input has {})",
                     name_of(limit), percent(limit.at_most),
                     with_commas(static_cast<std::uint64_t>(more)), denominator_in_words(limit),
                     with_commas(held_out + count(split.training)));
}

}  // namespace

std::vector<Trial> with_full_windows(std::span<const Trial> trials) {
  std::vector<Trial> filled;
  std::ranges::copy_if(trials, std::back_inserter(filled), &Trial::filled_window);
  return filled;
}

EvidenceCurve::EvidenceCurve(const Constraint& constraint, std::span<const Trial> trials)
    : constraint_(constraint),
      negatives_(std::ranges::count_if(
          trials, [&](const Trial& trial) { return constraint.forbids(trial.label); })),
      errors_(error_curve(constraint, trials)),
      dispersions_(dispersion_curve(constraint, trials)) {
  const std::uint64_t errors = std::min(kErrorsToSeeBursts, errors_.back().events);
  const auto reached = std::ranges::lower_bound(errors_, errors, {}, &Count::events);
  least_dispersion_ = dispersions_[reached - errors_.begin()];
  // All flows far from a stage score exactly its bias, so one level may add very many errors. The
  // few that were wanted count as a random sample of those, which has less of their dispersion.
  if (reached->events > kManyTies) {
    least_dispersion_ = 1 + (least_dispersion_ - 1) * Count{errors, reached->events}.rate();
  }
}

double EvidenceCurve::drift(Level level, const Evidence& evidence) const {
  const double novelty = novelty_at(level) * Count{negatives_, evidence.flows}.rate();
  return std::max(growth_of(constraint_.rate, evidence) * evidence.seen, novelty);
}

Evidence EvidenceCurve::at(Level level, CertifyOptions options) const {
  const Count count = errors_[level];
  Evidence evidence{.flows = count.trials, .errors = count.events, .seen = count.rate()};
  evidence.burst_factor = std::max(dispersions_[level], least_dispersion_);
  evidence.bound =
      upper_bound(static_cast<double>(count.events) / evidence.burst_factor,
                  static_cast<double>(count.trials) / evidence.burst_factor, options.risk);
  if (options.drift_margin) {
    // Chance and drift are independent, so they add as standard deviations do.
    const double chance = evidence.bound - evidence.seen;
    evidence.drift_margin = std::hypot(chance, drift(level, evidence)) - chance;
  }
  return evidence;
}

bool EvidenceCurve::is_safe(Level level, CertifyOptions options) const {
  const Evidence evidence = at(level, options);
  return evidence.bound + evidence.drift_margin <= constraint_.at_most;
}

TestPlan plan_tests(const StageSpec& spec, std::span<const Trial> tuning, Level loosest) {
  // Levels looser than the SVM's own boundary are tested only while there is recall left to gain.
  constexpr double kLeastRecallLeft = 0.005;
  const Curve recall = recall_curve(spec.label, tuning);
  TestPlan plan{.last = std::min(kNaturalLevel, loosest),
                .prevalence = Count{recall.front().trials, tuning.size()}.rate()};
  while (recall[loosest].rate() - recall[plan.last].rate() > kLeastRecallLeft) ++plan.last;
  return plan;
}

std::optional<SafeLevel> certify(const StageSpec& spec, std::span<const Trial> held_out,
                                 TestPlan plan, CertifyOptions options) {
  std::vector<EvidenceCurve> curves;
  for (const Constraint& constraint : spec.constraints) {
    curves.emplace_back(constraint, held_out);
    if (options.full_windows) curves.emplace_back(constraint, with_full_windows(held_out));
  }
  const std::vector<Level> starts = starting_levels(spec, held_out, plan, options.risk);
  const double risk_per_start = options.risk / static_cast<double>(starts.size());

  std::optional<SafeLevel> safe;
  options.risk = 0;
  for (Level level = 0; level <= plan.last; ++level) {
    options.risk += risk_per_start * static_cast<double>(std::ranges::count(starts, level));
    const auto passes = [&](const EvidenceCurve& curve) { return curve.is_safe(level, options); };
    if (options.risk > 0 && std::ranges::all_of(curves, passes)) {
      safe = {level, options};
    } else {
      options.risk = 0;
    }
  }
  if (!safe) return safe;
  const Count found = recall_curve(spec.label, held_out)[safe->level];
  return found.events == 0 && found.trials > 0 ? std::nullopt : safe;
}

void require_enough_flows(std::span<const Task> tasks, const Split& split, double risk) {
  std::vector<std::string> lines;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) {
      for (const Constraint& constraint : spec.constraints) {
        if (auto text = missing_flows(task, constraint, split, risk)) lines.push_back(*text);
      }
    }
  }
  if (lines.empty()) return;
  throw TooFewFlows(fmt::format(
      "too few flows to certify, so no model was written. Add flows or loosen the limit:\n  {}",
      fmt::join(lines, "\n  ")));
}

}  // namespace flowsieve
