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

  friend bool operator==(const Certificate&, const Certificate&) = default;
};

}  // namespace flowsieve
