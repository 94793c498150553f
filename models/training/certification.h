// Finds the loosest threshold that held-out flows prove safe. docs/method.md gives the argument.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/training/goals.h"

namespace flowsieve {

struct Assurance {
  double risk = 0.05;  // that one limit's bound is wrong
  bool drift_margin = true;
};

// The stretch of levels to test, from strict to loose. It must not depend on the held-out flows.
struct Walk {
  Level first = 0;
  Level last = kNever - 1;
};

// The evidence for one limit at any threshold.
class Witness {
 public:
  Witness(const Constraint& constraint, std::span<const Trial> trials, Assurance assurance);

  // All but the `limit`, for which it knows no names.
  Evidence at(Level level) const;

  // The share of the limit that bound and margin take up. Up to 1 is safe.
  double load(Level level) const;

 private:
  double at_most_;
  Assurance assurance_;
  Curve errors_;
  std::vector<double> dispersions_;
  double dispersion_at_limit_ = 1;
};

Walk plan_walk(const Goal& goal, std::span<const Trial> tuning, Level loosest, Assurance assurance);

// Tests each level in turn and stops before the first that fails. Such a fixed sequence spends the
// risk once, however many levels it tries. Nothing if no safe level finds a flow of the class.
std::optional<Level> certify(const Goal& goal, std::span<const Trial> held_out, Walk walk,
                             Assurance assurance);

}  // namespace flowsieve
