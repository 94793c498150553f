#include "core/flow/table.h"

#include <algorithm>

namespace flowsieve {

FlowTable::FlowTable(std::uint32_t capacity, std::uint64_t hash_seed, bool resident)
    : entries_(capacity, resident),
      bucket_count_(buckets_for(capacity)),
      buckets_(bucket_count_ * sizeof(Bucket), resident),
      seed_(hash_seed) {}

FlowSlot FlowTable::insert(const FlowKey& key, std::uint64_t hash) {
  const FlowSlot slot = entries_.take();
  entries_[slot] = {.key = key, .live = true};
  add_to_index(slot, hash);
  return slot;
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
  const std::uint64_t key_hash = hash(entries_[slot].key);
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
  std::fill_n(&bucket(0), bucket_count_, Bucket{});
  buckets_.grow(buckets_for(capacity) * sizeof(Bucket));
  bucket_count_ = buckets_for(capacity);
  for (FlowSlot slot = 0; slot < slot_end(); ++slot) {
    if (slot + kLookahead < slot_end()) prefetch_bucket(hash(entries_[slot + kLookahead].key));
    if (entries_[slot].live) add_to_index(slot, hash(entries_[slot].key));
  }
}

}  // namespace flowsieve
