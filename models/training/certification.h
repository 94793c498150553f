// Finds the loosest threshold that held-out flows prove safe. docs/method.md gives the argument.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/training/stage_specs.h"
#include "models/training/views.h"

namespace flowsieve {

struct CertifyOptions {
  double risk = 0.05;  // the chance that one limit's bound is wrong
  bool drift_margin = true;
};

// What one stage does with the flows of one view.
struct ViewTrials {
  ViewName name;
  std::vector<Trial> trials;
};

// The trials in the rate's denominator if the stage makes no mistake, and how many independent ones
// they are worth at most, given their weights and repeats.
struct EvidenceSize {
  std::uint64_t flows = 0;
  double independent = 0;
};

EvidenceSize size_of_evidence(const Constraint& constraint, std::span<const Trial> trials);

// The evidence for one limit in one view, at any threshold.
class EvidenceCurve {
 public:
  EvidenceCurve(const Constraint& constraint, const ViewTrials& view);

  // Leaves `Evidence::limit` to the caller, who knows the names of the classes.
  Evidence at(Level level, CertifyOptions options) const;

  // The share of the limit that the bound and the margin take. A level is safe up to 1.
  double load(Level level, CertifyOptions options) const;

  // Of the errors at `level`, and of the closest calls that fire by `reach`.
  double burst_factor(Level level, Level reach) const;

 private:
  Level reach_from(Level level) const;
  double drift(Level level, const Evidence& evidence) const;

  Constraint constraint_;
  ViewName view_;
  std::uint64_t negatives_;
  std::vector<ClusteredRate> errors_;
  bool has_flows_;
  double least_factor_ = 1;
  std::uint64_t errors_to_see_bursts_;
  Level bursts_seen_at_;

  // Most levels add no trial, and a bound takes long to work out.
  mutable std::array<double, 3> last_bound_of_{};
  mutable double last_bound_ = 1;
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
// tried. A level must pass in every view, and requiring them all costs no more risk. Gives nothing
// if no safe level finds a flow of the class.
std::optional<SafeLevel> certify(const StageSpec& spec, std::span<const ViewTrials> views,
                                 TestPlan plan, CertifyOptions options);

}  // namespace flowsieve
