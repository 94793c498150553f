#include "models/training/certification.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "models/statistics/binomial.h"
#include "models/statistics/curves.h"

namespace flowsieve {
namespace {

// A few errors cannot show how bursty they are, so this many of the closest calls stand in, as far
// as their scores are this near the threshold.
constexpr double kErrorsToSeeBursts = 10;
constexpr Level kNearMiss = kLevelsPerUnit / 4;
constexpr Level kClearlyRejected = kNaturalLevel + kLevelsPerUnit * 9 / 10;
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
std::vector<Level> starting_levels(const StageSpec& spec, std::span<const ViewTrials> views,
                                   TestPlan plan, double risk) {
  constexpr std::size_t kMostStarts = 3;
  const std::vector<Trial>& trials = views.front().trials;
  std::uint64_t least_calls = 0;
  for (const Constraint& constraint : spec.constraints) {
    if (constraint.rate != Rate::kFdr) continue;
    // Calls are counted in the first view, and must be enough in the smallest.
    const auto flows = static_cast<double>(size_of_evidence(constraint, trials).flows);
    for (const ViewTrials& view : views) {
      if (!applies(view.name, constraint) || view.name.kind == ViewKind::kCuts) continue;
      const double independent = size_of_evidence(constraint, view.trials).independent;
      const double scale = independent > 0 ? std::max(flows / independent, 1.0) : 1;
      least_calls = std::max<std::uint64_t>(
          least_calls,
          std::llround(scale * static_cast<double>(trials_needed(constraint.at_most, risk))));
    }
  }
  if (least_calls == 0) return {0};

  const Curve curve = error_curve({Rate::kFdr, spec.label}, trials);
  const auto expected =
      static_cast<std::uint64_t>(plan.prevalence * static_cast<double>(trials.size()));
  std::uint64_t calls = std::max(least_calls, expected * 4 / 5);
  std::vector<Level> starts;
  do {
    const auto level = std::ranges::lower_bound(curve, calls, {}, &Count::trials) - curve.begin();
    starts.push_back(std::min(static_cast<Level>(level), plan.last));
    calls = calls * 5 / 8;
  } while (calls >= least_calls * 3 / 2 && starts.size() < kMostStarts);
  return starts;
}

}  // namespace

EvidenceSize size_of_evidence(const Constraint& constraint, std::span<const Trial> trials) {
  Count distinct;
  double sum = 0;
  double squares = 0;
  for (const Trial& trial : trials) {
    if (!constraint.rests_on(trial.label)) continue;
    distinct = {distinct.events + !trial.repeat, distinct.trials + 1};
    sum += trial.weight;
    squares += double{trial.weight} * trial.weight;
  }
  // Kish's effective sample size.
  return {distinct.trials, distinct.trials == 0 ? 0 : sum * sum / squares * distinct.rate()};
}

EvidenceCurve::EvidenceCurve(const Constraint& constraint, const ViewTrials& view)
    : constraint_(constraint),
      view_(view.name),
      negatives_(std::ranges::count_if(
          view.trials, [&](const Trial& trial) { return constraint.forbids(trial.label); })),
      errors_(clustered_error_curve(constraint, view.trials)) {
  const EvidenceSize size = size_of_evidence(constraint, view.trials);
  has_flows_ = size.flows > 0;
  if (has_flows_) least_factor_ = static_cast<double>(size.flows) / size.independent;

  // One client can make any number of errors, so it takes as many as the limit allows to see that.
  double wanted = kErrorsToSeeBursts * least_factor_;
  if (view_.kind == ViewKind::kNewClients)
    wanted = std::max(wanted, constraint.at_most * static_cast<double>(size.flows));
  errors_to_see_bursts_ =
      std::min<std::uint64_t>(std::llround(wanted), errors_.back().count.events);
  const auto events = [](const ClusteredRate& errors) { return errors.count.events; };
  bursts_seen_at_ =
      std::ranges::lower_bound(errors_, errors_to_see_bursts_, {}, events) - errors_.begin();
}

Level EvidenceCurve::reach_from(Level level) const {
  const Level reach = level + kNearMiss;
  // The next client may be unlike all of these, so any that the SVM does not clearly reject counts.
  return view_.kind == ViewKind::kNewClients ? std::max(reach, kClearlyRejected) : reach;
}

double EvidenceCurve::burst_factor(Level level, Level reach) const {
  const ClusteredRate& closest = errors_[std::min(bursts_seen_at_, reach)];
  double expected = closest.dispersion;
  // All flows far from a stage score exactly its bias, so one level may add very many errors. The
  // few that were wanted count as a random sample of those, which has less of their dispersion.
  if (view_.kind != ViewKind::kNewClients &&
      closest.count.events > std::max(kManyTies, errors_to_see_bursts_))
    expected = 1 + (expected - 1) * Count{errors_to_see_bursts_, closest.count.events}.rate();
  return std::max({errors_[level].dispersion, expected, least_factor_});
}

double EvidenceCurve::drift(Level level, const Evidence& evidence) const {
  const double novelty = novelty_at(level) * Count{negatives_, evidence.flows}.rate();
  return std::max(growth_of(constraint_.rate, evidence) * evidence.seen, novelty);
}

Evidence EvidenceCurve::at(Level level, CertifyOptions options) const {
  const ClusteredRate& errors = errors_[level];
  Evidence evidence{.flows = errors.count.trials,
                    .errors = errors.count.events,
                    .seen = errors.rate,
                    .burst_factor = burst_factor(level, reach_from(level))};
  const double independent = static_cast<double>(evidence.flows) / evidence.burst_factor;
  if (const std::array arguments{evidence.seen * independent, independent, options.risk};
      std::exchange(last_bound_of_, arguments) != arguments) {
    last_bound_ = std::apply(upper_bound, arguments);
  }
  evidence.bound = last_bound_;
  // The margin is room for later traffic, which the other views do not stand for.
  if (options.drift_margin && view_.kind == ViewKind::kLater) {
    // Chance and drift are independent, so they add as standard deviations do.
    const double chance = evidence.bound - evidence.seen;
    evidence.drift_margin = std::hypot(chance, drift(level, evidence)) - chance;
  }
  return evidence;
}

double EvidenceCurve::load(Level level, CertifyOptions options) const {
  if (!applies(view_, constraint_)) return 0;
  // A class, or the true class of a pair, may never fill its window. It then makes no error there.
  if (view_.full_windows && !has_flows_ && errors_[level].count.trials == 0) return 0;
  // Long UDP flows are seldom enough for a bound of their own, so the rate seen must do.
  if (view_.kind == ViewKind::kCuts) return errors_[level].rate / constraint_.at_most;
  // Cuts are meant to stay unknown, which may leave a class too few calls to bound its FDR.
  if (view_.kind == ViewKind::kMidway && constraint_.rate == Rate::kFdr &&
      errors_[level].count.events == 0)
    return 0;
  const Evidence evidence = at(level, options);
  return (evidence.bound + evidence.drift_margin) / constraint_.at_most;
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

std::optional<SafeLevel> certify(const StageSpec& spec, std::span<const ViewTrials> views,
                                 TestPlan plan, CertifyOptions options) {
  std::vector<EvidenceCurve> curves;
  for (const Constraint& constraint : spec.constraints) {
    for (const ViewTrials& view : views) curves.emplace_back(constraint, view);
  }
  const std::vector<Level> starts = starting_levels(spec, views, plan, options.risk);
  const double risk_per_start = options.risk / static_cast<double>(starts.size());

  std::optional<SafeLevel> safe;
  options.risk = 0;
  for (Level level = 0; level <= plan.last; ++level) {
    options.risk += risk_per_start * static_cast<double>(std::ranges::count(starts, level));
    const auto passes = [&](const EvidenceCurve& curve) { return curve.load(level, options) <= 1; };
    if (options.risk > 0 && std::ranges::all_of(curves, passes)) {
      safe = {level, options};
    } else {
      options.risk = 0;
    }
  }
  if (!safe) return safe;
  const Count found = recall_curve(spec.label, views.front().trials)[safe->level];
  return found.events == 0 && found.trials > 0 ? std::nullopt : safe;
}

}  // namespace flowsieve
