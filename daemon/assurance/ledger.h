#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "core/flow/flow.h"
#include "daemon/assurance/scorecard.h"

namespace flowsieve {

// What one model made of a flow.
struct Call {
  std::shared_ptr<Scorecard> scorecard;  // null for no call
  ClassId class_id{};
};

// The active model's and the shadow's.
using Calls = std::array<Call, 2>;

// Joins the verdicts on sampled flows with the feedback on them, whichever comes first. Only flows
// that the daemon chose by lot count, so that nobody's choice of what to report makes the rates.
class Ledger {
 public:
  void begin(const Flow& flow);
  void judge(const Flow& flow, Calls calls);

  // Says whether that is a sampled flow that had no label yet. `id` tells apart the flows that
  // share a Community ID; without it, the latest is meant.
  bool label(std::string_view community_id, std::optional<std::uint64_t> id, TrueClass truth);

  // Forgets flows after 15 to 30 minutes, and sooner rather than hold more than a million.
  void age(Instant now);

  std::uint64_t pending_flows() const { return young_.pending + old_.pending; }

 private:
  struct Entry {
    std::uint64_t id;
    std::optional<Calls> calls;
    std::optional<TrueClass> truth;
  };

  struct Generation {
    std::unordered_map<std::uint64_t, Entry> entries;  // by a hash of the Community ID
    std::uint64_t pending = 0;                         // those without calls
  };

  std::optional<Entry> take(std::uint64_t key);
  void settle(std::uint64_t key, Entry entry);

  Generation young_;
  Generation old_;
  Instant aged_;
};

}  // namespace flowsieve
