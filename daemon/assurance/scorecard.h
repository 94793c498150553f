#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/assurance/report.h"

namespace flowsieve {

// A flow's true class, by someone who may not be able to tell every class.
struct TrueClass {
  std::string name;
  std::shared_ptr<const std::set<std::string, std::less<>>> known;  // null for all classes

  bool speaks_of(std::string_view other) const { return !known || known->contains(other); }
};

struct Breach {
  std::string model;
  Limit limit;
  ErrorTally recent;
};

// What the audit has found of one model's limits.
class Scorecard {
 public:
  Scorecard(std::string model, const std::optional<Certificate>& certificate,
            const ClassNames& names, std::uint32_t one_in);

  void count_sampled() { ++flows_.sampled; }
  void add(ClassId called, const TrueClass& truth);

  // Appends the limits that are newly found broken. Flows that await their verdict are given the
  // benefit of the doubt: errors may well be the quicker ones.
  void find_breaches(std::uint64_t pending_flows, std::vector<Breach>& breaches);

  // Starts the class's rates afresh.
  void forget(std::string_view name);

  ModelAudit report() const;

 private:
  struct Watch {
    Limit limit;
    ClassId called;
    LiveRate fresh;
    LiveRate rate = fresh;
    bool broken = false;
  };

  std::string model_;
  std::vector<Watch> watches_;
  AuditCounts flows_;
};

}  // namespace flowsieve
