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
  // A level must then pass over such flows too. A test of both at once costs no more risk.
  bool full_windows = false;
};

std::vector<Trial> with_full_windows(std::span<const Trial> trials);

// The evidence for one limit at any threshold.
class Witness {
 public:
  Witness(const Constraint& constraint, std::span<const Trial> trials);

  // All but the `limit`, for which it knows no names.
  Evidence at(Level level, Assurance assurance) const;

  bool is_safe(Level level, Assurance assurance) const;

 private:
  double drift(Level level, const Evidence& evidence) const;

  Constraint constraint_;
  std::uint64_t negatives_;
  Curve errors_;
  std::vector<double> dispersions_;
  double least_dispersion_ = 1;
};

// What is settled before the held-out flows are looked at.
struct Walk {
  Level last = kNever - 1;
  double prevalence = 0;  // the class's share of all flows
};

Walk plan_walk(const Goal& goal, std::span<const Trial> tuning, Level loosest);

struct SafeLevel {
  Level level;
  Assurance assurance;  // with the part of the risk that its test had
};

// Tests levels from strict to loose. A level that passes hands its risk on to the next, and one
// that fails loses it, so the risk is spent once however many levels are tried. Gives nothing if no
// safe level finds a flow of the class.
std::optional<SafeLevel> certify(const Goal& goal, std::span<const Trial> held_out, Walk walk,
                                 Assurance assurance);

}  // namespace flowsieve
