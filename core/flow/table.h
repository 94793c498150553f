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
#include "core/flow/slot_pool.h"

namespace flowsieve {

inline constexpr FlowSlot kNoSlot = UINT32_MAX;

// A key on its way through a lookup. The key must outlive it.
struct Probe {
  KeyTail tail;
  std::uint64_t hash;
  const FlowKey* ipv6;  // null for IPv4, whose tail is all of it
  FlowSlot slot;        // a guess until `confirm`; if absent, any that may be read
  bool absent;
};

class FlowTable {
 public:
  FlowTable(std::uint32_t capacity, std::uint64_t hash_seed, bool resident);

  // In place: copying a whole temporary would stall on the narrow stores that made it.
  void aim(Probe& probe, const FlowKey& key) const {
    const KeyTail tail = KeyTail::of(key);
    const bool ipv4 = key.is_ipv4();
    probe.tail = tail;
    probe.ipv6 = ipv4 ? nullptr : &key;
    probe.hash = ipv4 ? hash(tail) : key.hash(seed_);
  }
  Probe probe(const FlowKey& key) const {
    Probe probe{};
    aim(probe, key);
    return probe;
  }
  std::uint64_t hash_at(FlowSlot slot) const {
    return entries_[slot].ipv6 ? key(slot).hash(seed_) : hash(entries_[slot].key);
  }

  // The stages of a lookup, to be run each for a whole burst so that cache misses overlap. Whether
  // a flow is new follows no pattern, so they do not branch on it.
  void prefetch_bucket(std::uint64_t hash) const { prefetch_line(&bucket(home_of(hash))); }
  void guess(Probe& probe) const;
  void confirm(Probe& probe) const;

  FlowSlot find(const Probe& probe) const;

  // The table must have room and must not hold the key.
  FlowSlot insert(const Probe& probe);
  void erase(FlowSlot slot);

  void count(FlowSlot slot, Direction direction, std::uint32_t size, std::uint32_t packets = 1) {
    FlowEntry& entry = entries_[slot];
    const std::size_t side = index_of(direction);
    entry.bytes[side] += size;
    entry.packets[side] += packets;
    if (entry.packets[side] < packets || entry.bytes[side] < size) [[unlikely]] {
      count_wraps(slot, side, packets, size);
    }
  }

  // Slots stay valid; references do not.
  void grow(std::uint32_t capacity);

  // Any slot below `slot_end` may be read. `FlowEntry::live()` says whether it holds a flow.
  FlowEntry& operator[](FlowSlot slot) { return entries_[slot]; }
  const FlowEntry& operator[](FlowSlot slot) const { return entries_[slot]; }
  FlowRemainder& remainder(FlowSlot slot) const { return remainders_.as<FlowRemainder>()[slot]; }
  void prefetch_remainder(FlowSlot slot) const { prefetch_line(&remainder(slot)); }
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

  // Zero if 8 to 16 bytes are equal. memcmp would branch.
  template <std::size_t Size>
  static std::uint64_t bits_apart(const void* a, const void* b) {
    const auto word = [](const void* bytes, std::size_t at) {
      return boost::endian::load_little_u64(static_cast<const unsigned char*>(bytes) + at);
    };
    return (word(a, 0) ^ word(b, 0)) | (word(a, Size - 8) ^ word(b, Size - 8));
  }

  std::uint64_t hash(const KeyTail& tail) const {
    return XXH3_64bits_withSeed(&tail, sizeof tail, seed_);
  }
  std::uint32_t home_of(std::uint64_t hash) const { return ((hash >> 32) * bucket_count_) >> 32; }
  std::uint32_t after(std::uint32_t at) const { return at + 1 == bucket_count_ ? 0 : at + 1; }
  Bucket& bucket(std::uint32_t at) const { return buckets_.as<Bucket>()[at]; }
  bool holds_at(FlowSlot slot, const Probe& probe) const;
  FlowExtension& extension(FlowSlot slot) const { return extensions_.as<FlowExtension>()[slot]; }
  void count_wraps(FlowSlot slot, std::size_t side, std::uint32_t packets, std::uint32_t size);
  void add_to_index(FlowSlot slot, std::uint64_t hash);

  SlotPool<FlowEntry> entries_;
  Pages remainders_;  // by slot
  Pages extensions_;  // likewise
  std::uint32_t bucket_count_;
  Pages buckets_;
  std::uint64_t seed_;
};

inline void FlowTable::guess(Probe& probe) const {
  constexpr std::uint64_t kLastWay = std::uint64_t{0x80} << 8 * (Bucket::kWays - 1);
  const Bucket& home = bucket(home_of(probe.hash));
  const std::uint64_t ways = home.ways_with(tag_of(probe.hash));
  const FlowSlot slot = home.slots[first_of(ways | kLastWay)] & -std::uint32_t{ways != 0};
  entries_.prefetch(slot);
  if (probe.ipv6 != nullptr) prefetch_line(&extension(slot));
  probe.absent = (ways | home.gone_past) == 0;
  probe.slot = slot;
}

inline void FlowTable::confirm(Probe& probe) const {
  if (unsigned{holds_at(probe.slot, probe)} + unsigned{probe.absent} > 0) [[likely]] {
    return;
  }
  const FlowSlot slot = find(probe);
  probe.absent = slot == kNoSlot;
  probe.slot = probe.absent ? 0 : slot;
}

inline bool FlowTable::holds_at(FlowSlot slot, const Probe& probe) const {
  const FlowEntry& entry = entries_[slot];
  std::uint64_t differences = bits_apart<sizeof(KeyTail)>(&entry.key, &probe.tail);
  if (probe.ipv6 == nullptr) return (differences | entry.ipv6) == 0;
  differences |= unsigned{!entry.ipv6};
  for (std::size_t side = 0; side < 2; ++side) {
    const auto& head = extension(slot).address_heads[side];
    differences |= bits_apart<sizeof head>(&head, &probe.ipv6->addresses[side]);
  }
  return differences == 0;
}

inline FlowSlot FlowTable::find(const Probe& probe) const {
  const std::uint32_t home = home_of(probe.hash);
  std::uint32_t at = home;
  do {
    const Bucket& here = bucket(at);
    for (auto ways = here.ways_with(tag_of(probe.hash)); ways != 0; ways &= ways - 1) {
      const FlowSlot slot = here.slots[first_of(ways)];
      if (holds_at(slot, probe)) [[likely]] {
        return slot;
      }
    }
    if (here.gone_past == 0) break;
    at = after(at);
  } while (at != home);
  return kNoSlot;
}

}  // namespace flowsieve
