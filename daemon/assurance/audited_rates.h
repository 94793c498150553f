#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "models/chain/certificate.h"
#include "models/chain/class_names.h"
#include "models/statistics/live_rate.h"

namespace flowsieve {

using ClassSet = std::set<std::string, std::less<>>;

// A flow's true class, from a labeller that may not be able to tell every class.
struct TrueClass {
  std::string name;
  std::shared_ptr<const ClassSet> known;  // null for all classes

  bool can_tell(std::string_view other) const { return !known || known->contains(other); }
};

struct Breach {
  std::string model;
  Limit limit;
  Count recent;
};

struct LimitReport {
  Limit limit;
  Count tally;
  Interval range;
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

// One model's error rates among the audited flows, one for each limit in its certificate.
class AuditedRates {
 public:
  AuditedRates(std::string model, const std::optional<Certificate>& certificate,
               const ClassNames& names, std::uint32_t one_in);

  void count_sampled() { ++flows_.sampled; }
  void add(ClassId called, const TrueClass& truth);

  // Appends the limits that are newly found broken. Flows that await their verdict count as
  // right, since wrong verdicts may well come sooner than right ones.
  void find_breaches(std::uint64_t pending_flows, std::vector<Breach>& breaches);

  // Starts the class's rates afresh.
  void reset(std::string_view name);

  ModelAudit report() const;

 private:
  struct WatchedLimit {
    Limit limit;
    ClassId called;
    LiveRate initial;
    LiveRate rate = initial;
    bool broken = false;
  };

  std::string model_;
  std::vector<WatchedLimit> limits_;
  AuditCounts flows_;
};

}  // namespace flowsieve
