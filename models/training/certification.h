// Finds the loosest threshold that held-out flows prove safe. docs/method.md gives the argument.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/training/split.h"
#include "models/training/stage_specs.h"

namespace flowsieve {

struct CertifyOptions {
  double risk = 0.05;  // the chance that one limit's bound is wrong
  bool drift_margin = true;
  // Whether a level must also pass on just the flows that fill their window. Requiring both costs
  // no more risk.
  bool full_windows = false;
};

std::vector<Trial> with_full_windows(std::span<const Trial> trials);

// The evidence for one limit at any threshold.
class EvidenceCurve {
 public:
  EvidenceCurve(const Constraint& constraint, std::span<const Trial> trials);

  // Leaves `Evidence::limit` to the caller, who knows the names of the classes.
  Evidence at(Level level, CertifyOptions options) const;

  bool is_safe(Level level, CertifyOptions options) const;

 private:
  double drift(Level level, const Evidence& evidence) const;

  Constraint constraint_;
  std::uint64_t negatives_;
  Curve errors_;
  std::vector<double> dispersions_;
  double least_dispersion_ = 1;
};

// What is settled before the held-out flows are looked at.
struct TestPlan {
  Level last = kNever - 1;  // the loosest level to test
  double prevalence = 0;    // the class's share of all flows
};

TestPlan plan_tests(const StageSpec& spec, std::span<const Trial> tuning, Level loosest);

struct SafeLevel {
  Level level;
  CertifyOptions options;  // with the part of the risk that its test had
};

// A fixed-sequence test of the levels, from strict to loose. A level that passes hands its risk on
// to the next, and one that fails loses it, so the risk is spent once however many levels are
// tried. Gives nothing if no safe level finds a flow of the class.
std::optional<SafeLevel> certify(const StageSpec& spec, std::span<const Trial> held_out,
                                 TestPlan plan, CertifyOptions options);

// Throws TooFewFlows, saying how many more of which class it takes, if some limit could not be
// certified even by a stage that makes no mistake.
void require_enough_flows(std::span<const Task> tasks, const Split& split, double risk);

}  // namespace flowsieve
