#include "core/flow/table.h"

#include <algorithm>

namespace flowsieve {

FlowTable::FlowTable(std::uint32_t capacity, std::uint64_t hash_seed, bool resident)
    : entries_(capacity, resident),
      remainders_(capacity * sizeof(FlowRemainder), resident),
      extensions_(capacity * sizeof(FlowExtension), resident),
      bucket_count_(buckets_for(capacity)),
      buckets_(bucket_count_ * sizeof(Bucket), resident),
      seed_(hash_seed) {}

FlowSlot FlowTable::insert(const Probe& probe) {
  const FlowSlot slot = entries_.take();
  entries_[slot] = {.key = probe.tail, .ipv6 = probe.ipv6 != nullptr};
  remainder(slot) = {};
  for (std::size_t side = 0; side < 2 && probe.ipv6 != nullptr; ++side) {
    auto& head = extension(slot).address_heads[side];
    std::memcpy(head.data(), probe.ipv6->addresses[side].bytes.data(), head.size());
  }
  add_to_index(slot, probe.hash);
  return slot;
}

FlowKey FlowTable::key(FlowSlot slot) const {
  const KeyTail& tail = entries_[slot].key;
  FlowKey key{.ports = tail.ports, .network = tail.network, .protocol = tail.protocol};
  for (std::size_t side = 0; side < 2; ++side) {
    auto& bytes = key.addresses[side].bytes;
    const auto& head =
        entries_[slot].ipv6 ? extension(slot).address_heads[side] : Address::kIpv4Prefix;
    std::memcpy(bytes.data(), head.data(), head.size());
    std::memcpy(&bytes[12], &tail.addresses[side], 4);
  }
  return key;
}

[[gnu::noinline]] Flow FlowTable::flow(FlowSlot slot) const {
  const FlowEntry& entry = entries_[slot];
  const FlowRemainder& rest = remainder(slot);
  const auto traffic = [&](std::size_t side) {
    const auto wraps = entry.wrapped ? extension(slot).wraps[side] : FlowExtension::Wraps{};
    return Traffic{std::uint64_t{wraps.packets} << 32 | entry.packets[side],
                   std::uint64_t{wraps.bytes} << 32 | entry.bytes[side]};
  };
  Flow flow{key(slot),     rest.start(), entry.last,   {traffic(0), traffic(1)}, entry.verdict(),
            entry.model(), entry.vlan,   entry.tunnel, entry.client_side,        entry.sampled};
  flow.verdict.score = rest.score;
  flow.verdict.look = rest.look();
  flow.recalled = !entry.pending() && entry.judgement.recalled;
  return flow;
}

[[gnu::noinline]] void FlowTable::count_wraps(FlowSlot slot, std::size_t side,
                                              std::uint32_t packets, std::uint32_t size) {
  FlowEntry& entry = entries_[slot];
  auto& wraps = extension(slot).wraps;
  if (!entry.wrapped) wraps = {};
  entry.wrapped = true;
  if (entry.packets[side] < packets) ++wraps[side].packets;
  if (entry.bytes[side] < size) ++wraps[side].bytes;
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
  const std::uint64_t key_hash = hash_at(slot);
  entries_[slot].key = {};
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
  constexpr FlowSlot kBatch = 64;
  entries_.grow(capacity);
  remainders_.grow(capacity * sizeof(FlowRemainder));
  extensions_.grow(capacity * sizeof(FlowExtension));
  std::fill_n(&bucket(0), bucket_count_, Bucket{});
  buckets_.grow(buckets_for(capacity) * sizeof(Bucket));
  bucket_count_ = buckets_for(capacity);
  std::array<std::uint64_t, kBatch> hashes;
  for (FlowSlot first = 0; first < slot_end(); first += kBatch) {
    const FlowSlot count = std::min(kBatch, slot_end() - first);
    for (FlowSlot i = 0; i < count; ++i) prefetch_bucket(hashes[i] = hash_at(first + i));
    for (FlowSlot i = 0; i < count; ++i) {
      if (entries_[first + i].live()) add_to_index(first + i, hashes[i]);
    }
  }
}

}  // namespace flowsieve
