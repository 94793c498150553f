// What the daemon says of drift, audit and shadow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "models/chain/certificate.h"
#include "models/statistics/drift.h"
#include "models/statistics/live_rate.h"

namespace flowsieve {

class Exposition;

struct LimitReport {
  Limit limit;
  ErrorTally tally;
  RateRange range;
  bool broken = false;
};

// Sampled flows that one model judged.
struct AuditCounts {
  std::uint64_t sampled = 0;
  std::uint64_t labelled = 0;
  std::uint64_t unknown = 0;  // among those: of no class that the labeller knows
};

struct ModelAudit {
  AuditCounts flows;
  std::vector<LimitReport> limits;
  std::vector<std::string> suspended;
};

struct ShadowReport {
  std::string id;
  std::string source;
  std::uint64_t agreed = 0;
  std::uint64_t differed = 0;
  std::uint64_t skipped = 0;
  ModelAudit audit;
};

struct AssuranceReport {
  std::vector<std::string> classes;  // of the active model
  std::optional<Drift> drift;        // none for a model without a baseline
  std::uint32_t one_in = 0;          // 0 while sampling is off
  std::uint64_t takers = 0;
  std::uint64_t samples_lost_by_workers = 0;
  std::uint64_t samples_lost_by_takers = 0;
  std::uint64_t reports_accepted = 0;
  std::uint64_t reports_ignored = 0;
  ModelAudit audit;
  std::optional<ShadowReport> shadow;
};

// Adds `drift`, `audit` and `shadow` to the result of `status`.
void describe_assurance(nlohmann::ordered_json& status, const AssuranceReport& report);

void expose_assurance(Exposition& out, const AssuranceReport& report);

}  // namespace flowsieve
