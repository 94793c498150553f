#pragma once

#include <optional>
#include <unordered_map>

#include "core/flow/flow.h"
#include "daemon/assurance/audited_rates.h"

namespace flowsieve {

// One model's class for a flow, and the rates that it counts for.
struct Prediction {
  std::shared_ptr<AuditedRates> rates;  // null if the model gave no verdict
  ClassId class_id{};
};

// Joins the verdicts on sampled flows with the feedback on them, whichever comes first. Only flows
// that the daemon picked at random count, so that a labeller's choice of flows cannot bias the
// rates.
class SampledFlows {
 public:
  void begin(const Flow& flow);
  void add_verdict(const Flow& flow, Prediction prediction);

  // Says whether that is a sampled flow that had no label yet. `id` tells apart the flows that
  // share a Community ID; without it, the latest is meant.
  bool label(std::string_view community_id, std::optional<std::uint64_t> id, TrueClass truth);

  // Forgets flows after 15 to 30 minutes, and sooner rather than hold more than a million.
  void age(Instant now);

  std::uint64_t pending_flows() const { return young_.pending + old_.pending; }

 private:
  struct Entry {
    std::uint64_t id;
    std::optional<Prediction> prediction;
    std::optional<TrueClass> truth;
  };

  struct Generation {
    std::unordered_map<std::uint64_t, Entry> entries;  // by a hash of the Community ID
    std::uint64_t pending = 0;                         // those without a prediction
  };

  std::optional<Entry> take(std::uint64_t key);
  void count_or_keep(std::uint64_t key, Entry entry);

  Generation young_;
  Generation old_;
  Instant aged_;
};

}  // namespace flowsieve
