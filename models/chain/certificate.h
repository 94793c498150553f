// The limits that a model was trained for, and the evidence that it keeps them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/named.h"

namespace flowsieve {

enum class Rate : std::uint8_t { kFar, kFdr };

inline constexpr std::array kRates{
    Named{Rate::kFar, "far", "FAR"},
    Named{Rate::kFdr, "fdr", "FDR"},
};
static_assert(in_enum_order(kRates));

struct Limit {
  Rate rate = Rate::kFar;
  std::string called;
  std::optional<std::string> truly;  // of a pair; otherwise any label but `called` is an error
  double at_most = 0;

  friend bool operator==(const Limit&, const Limit&) = default;
};

// What the whole chain did on the held-out flows.
struct Evidence {
  Limit limit;
  std::uint64_t flows = 0;  // the rate's denominator
  std::uint64_t errors = 0;
  double seen = 0;
  double burst_factor = 1;  // the variance of errors, over that of independent flows
  double bound = 0;
  double drift_margin = 0;  // kept free between the bound and the limit
  // That of the closest calls however far off they are, since those fire first when traffic
  // changes.
  std::optional<double> audit_burst_factor;

  friend bool operator==(const Evidence&, const Evidence&) = default;
};

enum class Rule : std::uint8_t { kCertified, kPublished };

inline constexpr std::array kRules{
    Named{Rule::kCertified, "certified", "A confidence bound and a margin stay under each limit"},
    Named{Rule::kPublished, "published", "The rate measured in training meets each limit"},
};
static_assert(in_enum_order(kRules));

enum class SplitKind : std::uint8_t { kTime, kStratified, kGiven };

inline constexpr std::array kSplitKinds{
    Named{SplitKind::kTime, "time", "the latest flows of each label"},
    Named{SplitKind::kStratified, "stratified", "a seeded random share of each label"},
    Named{SplitKind::kGiven, "given", "from inputs set apart for it"},
};
static_assert(in_enum_order(kSplitKinds));

// The populations of flows on which a limit is tested. docs/method.md says why each is needed.
enum class ViewKind : std::uint8_t {
  kLater,
  kThroughout,
  kNewClients,
  kEvenClients,
  kAll,
  kMidway,
  kCuts
};

inline constexpr std::array kViewKinds{
    Named{ViewKind::kLater, "later", "the held-out flows"},
    Named{ViewKind::kThroughout, "throughout", "flows from all through the recording"},
    Named{ViewKind::kNewClients, "new-clients", "clients that had no part in fitting"},
    Named{ViewKind::kEvenClients, "even-clients", "the clients, with none outweighing the others"},
    Named{ViewKind::kAll, "all", "the whole input, including what was fitted on"},
    Named{ViewKind::kMidway, "midway", "the held-out flows, with long UDP flows joined midway"},
    Named{ViewKind::kCuts, "cuts", "long UDP flows joined midway"},
};
static_assert(in_enum_order(kViewKinds));

struct ViewName {
  ViewKind kind = ViewKind::kLater;
  bool full_windows = false;  // of those flows, just the ones that are still open at their verdict

  bool of_clients() const {
    return kind == ViewKind::kNewClients || kind == ViewKind::kEvenClients;
  }
  friend bool operator==(const ViewName&, const ViewName&) = default;
};

struct ViewEvidence {
  ViewName view;
  std::vector<Evidence> limits;

  friend bool operator==(const ViewEvidence&, const ViewEvidence&) = default;
};

struct LabelCount {
  std::string label;
  std::uint64_t flows = 0;

  friend bool operator==(const LabelCount&, const LabelCount&) = default;
};

struct Certificate {
  Rule rule = Rule::kCertified;
  double confidence = 0.95;  // for all limits together
  SplitKind split = SplitKind::kTime;
  std::vector<LabelCount> mix;  // of the held-out flows, most frequent first
  std::vector<Evidence> limits;
  std::optional<std::vector<Evidence>> full_windows;  // the limits again, over such flows alone
  std::optional<Evidence> large_flows;
  std::optional<std::vector<ViewEvidence>> views;  // and over each further view
  std::optional<std::uint64_t> clients;            // in the input; 0 if it does not name them

  friend bool operator==(const Certificate&, const Certificate&) = default;
};

}  // namespace flowsieve
