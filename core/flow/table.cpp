#include "core/flow/table.h"

#include <algorithm>

namespace flowsieve {

FlowTable::FlowTable(std::uint32_t capacity, std::uint64_t hash_seed, bool resident)
    : entries_(capacity, resident),
      remainders_(capacity * sizeof(FlowRemainder), resident),
      bucket_count_(buckets_for(capacity)),
      buckets_(bucket_count_ * sizeof(Bucket), resident),
      seed_(hash_seed) {}

FlowSlot FlowTable::insert(const FlowKey& key, std::uint64_t hash) {
  const FlowSlot slot = entries_.take();
  entries_[slot] = {.key = KeyTail::of(key), .live = true, .ipv6 = !key.is_ipv4()};
  FlowRemainder& rest = remainder(slot) = {};
  for (std::size_t side = 0; side < 2; ++side)
    std::memcpy(rest.address_heads[side].data(), key.addresses[side].bytes.data(), 12);
  add_to_index(slot, hash);
  return slot;
}

FlowKey FlowTable::key(FlowSlot slot) const {
  const KeyTail& tail = entries_[slot].key;
  FlowKey key{.ports = tail.ports, .network = tail.network, .protocol = tail.protocol};
  for (std::size_t side = 0; side < 2; ++side) {
    auto& bytes = key.addresses[side].bytes;
    std::memcpy(bytes.data(), remainder(slot).address_heads[side].data(), 12);
    std::memcpy(&bytes[12], &tail.addresses[side], 4);
  }
  return key;
}

Flow FlowTable::flow(FlowSlot slot) const {
  const FlowEntry& entry = entries_[slot];
  const FlowRemainder& rest = remainder(slot);
  const auto traffic = [&](std::size_t side) {
    return Traffic{std::uint64_t{rest.wraps[side].packets} << 32 | entry.packets[side],
                   std::uint64_t{rest.wraps[side].bytes} << 32 | entry.bytes[side]};
  };
  Flow flow{key(slot),         rest.start,
            entry.last,        {traffic(0), traffic(1)},
            entry.verdict(),   entry.pending() ? ModelId{} : entry.judgement.model,
            entry.vlan,        entry.tunnel,
            entry.client_side, entry.sampled};
  flow.verdict.score = rest.score;
  return flow;
}

void FlowTable::add_to_index(FlowSlot slot, std::uint64_t hash) {
  for (std::uint32_t at = home_of(hash);; at = after(at)) {
    Bucket& here = bucket(at);
    if (const std::uint64_t free = here.ways_with(0)) {
      here.tags[first_of(free)] = tag_of(hash);
      here.slots[first_of(free)] = slot;
      return;
    }
    ++here.gone_past;
  }
}

void FlowTable::erase(FlowSlot slot) {
  const std::uint64_t key_hash = hash(key(slot));
  entries_[slot].live = false;
  entries_.give_back(slot);
  for (std::uint32_t at = home_of(key_hash);; at = after(at)) {
    Bucket& here = bucket(at);
    for (auto ways = here.ways_with(tag_of(key_hash)); ways != 0; ways &= ways - 1) {
      if (here.slots[first_of(ways)] == slot) {
        here.tags[first_of(ways)] = 0;
        return;
      }
    }
    --here.gone_past;
  }
}

void FlowTable::grow(std::uint32_t capacity) {
  constexpr FlowSlot kLookahead = 16;
  entries_.grow(capacity);
  remainders_.grow(capacity * sizeof(FlowRemainder));
  std::fill_n(&bucket(0), bucket_count_, Bucket{});
  buckets_.grow(buckets_for(capacity) * sizeof(Bucket));
  bucket_count_ = buckets_for(capacity);
  for (FlowSlot slot = 0; slot < slot_end(); ++slot) {
    if (slot + kLookahead < slot_end()) prefetch_bucket(hash(key(slot + kLookahead)));
    if (entries_[slot].live) add_to_index(slot, hash(key(slot)));
  }
}

}  // namespace flowsieve
