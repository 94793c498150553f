#include "models/evaluation/curve.h"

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

}  // namespace flowsieve
