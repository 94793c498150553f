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
  std::shared_ptr<const ClassSet> known;  // by `loose_name`; null for all classes
};

// The classes that a model's limits need a labeller to recognise, by whether it does.
struct NeededClasses {
  ClassSet checked;
  ClassSet unchecked;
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
  bool checked = false;  // some recent label came from a labeller that can judge it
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
  // `classes` are the model's, with or without a limit.
  AuditedRates(std::string model, const std::optional<Certificate>& certificate,
               const ClassNames& names, std::uint32_t one_in,
               const std::vector<std::string>& classes = {});

  void count_sampled() { ++flows_.sampled; }
  void add(ClassId called, const TrueClass& truth);

  // Appends the limits that are newly found broken. Flows that await their verdict count as
  // right, since wrong verdicts may well come sooner than right ones.
  void find_breaches(std::uint64_t pending_flows, std::vector<Breach>& breaches);

  // Starts the class's rates afresh.
  void reset(std::string_view name);

  ModelAudit report() const;
  NeededClasses needed_classes(const ClassSet& known) const;

 private:
  struct WatchedLimit {
    Limit limit;
    ClassId called;
    std::string loose_needed;
    LiveRate initial;
    LiveRate rate = initial;
    bool broken = false;
    std::uint64_t checked_until = 0;  // in labelled flows

    // The class that a labeller must know to judge the limit.
    const std::string& needed() const { return limit.truly ? *limit.truly : limit.called; }
  };

  std::string model_;
  ClassSet spellings_;  // of the model's classes, and of others that its limits name
  std::vector<WatchedLimit> limits_;
  AuditCounts flows_;
};

}  // namespace flowsieve
