// The verdicts of flows that may be met again after they left their table: by a timeout, by
// eviction, or with the process.
//
// It has a fixed size, and holds a keyed hash of each flow in place of its addresses. Any number of
// threads may use it at once without waiting: an entry that two of them tear no longer matches its
// hash, and is only forgotten.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/flow/flow.h"
#include "core/flow/pages.h"

namespace flowsieve {

// The part of a flow that is remembered.
struct RememberedFlow {
  float score;
  std::uint32_t until;  // on the memory's clock
  ClassId class_id;
  ModelId model;
  std::uint32_t vlan : 12;
  std::uint32_t packet_bits : 7;  // how many its count of packets has
  std::uint32_t look : 7;
  bool match : 1;
  bool large : 1;
  std::uint8_t client_side : 1;
  bool udp : 1;
  std::uint8_t unused : 2;

  Verdict verdict() const {
    return {score, class_id, match ? Reason::kMatch : Reason::kNoMatch, large,
            static_cast<Look>(look)};
  }
};

class VerdictMemory {
 public:
  // As it is held, and saved. A free one is zero.
  struct Entry {
    std::uint64_t check;  // the flow's hash, mixed with what follows
    std::array<std::uint64_t, 2> words;

    static Entry of(std::uint64_t hash, const RememberedFlow& flow);
    std::uint64_t hash() const { return check ^ words[0] ^ words[1]; }
    RememberedFlow flow() const;
  };

  // Changes are noted for blocks of this many entries.
  static constexpr std::size_t kBlock = 128;

  static constexpr std::uint32_t kDefaultCapacity = 1U << 19;

  // A host soon uses a UDP port again, and nothing then marks the start of the new flow.
  static constexpr Duration kUdpLifetime = std::chrono::minutes{10};  // after the flow's timeout
  static constexpr Duration kTcpLifetime = kLongestTimeout;           // after its last packet

  VerdictMemory(std::uint32_t capacity, std::uint64_t hash_seed, bool resident);

  // Where there is no room, it replaces the flow that has been idle longest, weighed by its size.
  void remember(const Flow& flow, Instant last_packet, Duration timeout, Instant now);
  void forget(const FlowKey& key);

  std::optional<RememberedFlow> recall(const FlowKey& key, Instant now) const;
  void prefetch(const FlowKey& key) const;

  // Entries do not age while the daemon is stopped or in bypass.
  void skip(Duration time) { skipped_.fetch_add(time.count(), std::memory_order_relaxed); }

  // For saving and loading.
  std::uint32_t clock(Instant now) const;
  std::uint64_t hash_seed() const { return seed_; }
  std::size_t blocks() const { return changed_.size(); }
  bool take_change(std::size_t block) { return changed_[block].exchange(false); }
  void copy(std::size_t block, std::span<Entry, kBlock> out) const;
  void put(std::uint64_t hash, RememberedFlow flow, Instant now);

 private:
  static constexpr std::size_t kWays = 4;

  std::size_t first_way(std::uint64_t hash) const;
  std::optional<std::size_t> find(std::uint64_t hash) const;
  Entry load(std::size_t at) const;
  void store(std::size_t at, const Entry& entry);

  std::vector<std::atomic<bool>> changed_;  // by block
  Pages entries_;
  std::uint64_t seed_;
  std::atomic<bool> empty_ = true;  // spares most captures every lookup
  std::atomic<Duration::rep> skipped_ = 0;
};

}  // namespace flowsieve
