// One worker's flows. Nothing is shared, so nothing is locked.
//
// Entries sit in a pool and never move. An index of small buckets finds them: a bucket holds a tag
// byte for each of its entries, and counts the entries that had to go past it, so that a miss ends
// at the first bucket that nothing went past and an erase leaves no tombstone.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include <boost/endian/conversion.hpp>

#include "core/flow/entry.h"
#include "core/flow/pool.h"

namespace flowsieve {

inline constexpr FlowSlot kNoSlot = UINT32_MAX;

class FlowTable {
 public:
  FlowTable(std::uint32_t capacity, std::uint64_t hash_seed, bool resident);

  std::uint64_t hash(const FlowKey& key) const { return key.hash(seed_); }

  // The stages of a lookup, to be run each for a whole burst so that cache misses overlap.
  void prefetch_bucket(std::uint64_t hash) const { prefetch_line(&bucket(home_of(hash))); }
  FlowSlot prefetch_entry(const FlowKey& key, std::uint64_t hash) const;  // a guess, or kNoSlot
  bool holds_at(FlowSlot slot, const FlowKey& key) const;
  FlowSlot find(const FlowKey& key, std::uint64_t hash) const;

  // The table must have room and must not hold the key.
  FlowSlot insert(const FlowKey& key, std::uint64_t hash);
  void erase(FlowSlot slot);

  // Slots stay valid; references do not.
  void grow(std::uint32_t capacity);

  // Any slot below `slot_end` may be read. `FlowEntry::live` says whether it holds a flow.
  FlowEntry& operator[](FlowSlot slot) { return entries_[slot]; }
  const FlowEntry& operator[](FlowSlot slot) const { return entries_[slot]; }
  FlowRemainder& remainder(FlowSlot slot) const { return remainders_.as<FlowRemainder>()[slot]; }
  void prefetch_remainder(FlowSlot slot) const { prefetch_object(remainder(slot)); }
  FlowKey key(FlowSlot slot) const;
  Flow flow(FlowSlot slot) const;
  FlowSlot slot_end() const { return entries_.high_water(); }

  std::uint32_t size() const { return entries_.size(); }
  std::uint32_t capacity() const { return entries_.capacity(); }
  std::uint32_t room() const { return entries_.room(); }

 private:
  struct Bucket {
    static constexpr std::size_t kWays = 6;

    std::array<std::uint8_t, kWays> tags;  // 0 marks a free way
    std::uint16_t gone_past;
    std::array<FlowSlot, kWays> slots;

    // The top bit of each byte that equals `tag`.
    std::uint64_t ways_with(std::uint8_t tag) const {
      constexpr std::uint64_t kLow = 0x7f7f'7f7f'7f7f;
      const std::uint64_t differs =
          boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(this)) ^
          (tag * std::uint64_t{0x0101'0101'0101});
      return ~(((differs & kLow) + kLow) | differs) & 0x8080'8080'8080;
    }
  };
  static_assert(sizeof(Bucket) == 32);

  // A full table fills half of the ways.
  static std::uint32_t buckets_for(std::uint32_t capacity) { return capacity / 3 + 1; }
  static std::uint8_t tag_of(std::uint64_t hash) { return static_cast<std::uint8_t>(hash) | 1; }
  static std::size_t first_of(std::uint64_t ways) { return std::countr_zero(ways) / 8; }

  std::uint32_t home_of(std::uint64_t hash) const { return ((hash >> 32) * bucket_count_) >> 32; }
  std::uint32_t after(std::uint32_t at) const { return at + 1 == bucket_count_ ? 0 : at + 1; }
  Bucket& bucket(std::uint32_t at) const { return buckets_.as<Bucket>()[at]; }
  void add_to_index(FlowSlot slot, std::uint64_t hash);

  Pool<FlowEntry> entries_;
  Pages remainders_;  // by slot
  std::uint32_t bucket_count_;
  Pages buckets_;
  std::uint64_t seed_;
};

inline FlowSlot FlowTable::prefetch_entry(const FlowKey& key, std::uint64_t hash) const {
  const Bucket& home = bucket(home_of(hash));
  const std::uint64_t ways = home.ways_with(tag_of(hash));
  if (ways == 0) return kNoSlot;
  const FlowSlot slot = home.slots[first_of(ways)];
  entries_.prefetch(slot);
  if (!key.is_ipv4()) prefetch_remainder(slot);
  return slot;
}

inline bool FlowTable::holds_at(FlowSlot slot, const FlowKey& key) const {
  const FlowEntry& entry = entries_[slot];
  if (!entry.live || entry.key != KeyTail::of(key)) return false;
  if (!entry.ipv6) return key.is_ipv4();
  const auto same_head = [&](std::size_t side) {
    const auto& head = remainder(slot).address_heads[side];
    return std::memcmp(head.data(), key.addresses[side].bytes.data(), head.size()) == 0;
  };
  return same_head(0) && same_head(1);
}

inline FlowSlot FlowTable::find(const FlowKey& key, std::uint64_t hash) const {
  const std::uint32_t home = home_of(hash);
  std::uint32_t at = home;
  do {
    const Bucket& here = bucket(at);
    for (auto ways = here.ways_with(tag_of(hash)); ways != 0; ways &= ways - 1) {
      const FlowSlot slot = here.slots[first_of(ways)];
      if (holds_at(slot, key)) [[likely]] {
        return slot;
      }
    }
    if (here.gone_past == 0) break;
    at = after(at);
  } while (at != home);
  return kNoSlot;
}

}  // namespace flowsieve
