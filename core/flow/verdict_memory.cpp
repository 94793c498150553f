#include "core/flow/verdict_memory.h"

#include <algorithm>
#include <bit>

#include "core/packet/packet.h"

namespace flowsieve {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// The lowest is replaced first.
double worth_of(const RememberedFlow& flow, std::uint32_t now) {
  const double left = seq_distance(now, flow.until);
  if (flow.packet_bits == 0 || left < 0) return 0;
  const std::chrono::duration<double> lifetime =
      flow.udp ? VerdictMemory::kUdpLifetime : VerdictMemory::kTcpLifetime;
  const double idle = std::max(lifetime.count() - left, 0.0);
  return static_cast<double>(std::uint64_t{1} << std::min<unsigned>(flow.packet_bits, 24)) /
         (idle + 60);
}

}  // namespace

VerdictMemory::Entry VerdictMemory::Entry::of(std::uint64_t hash, const RememberedFlow& flow) {
  const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(flow);
  return {hash ^ words[0] ^ words[1], words};
}

RememberedFlow VerdictMemory::Entry::flow() const { return std::bit_cast<RememberedFlow>(words); }

VerdictMemory::VerdictMemory(std::uint32_t capacity, std::uint64_t hash_seed, bool resident)
    : changed_((capacity + kBlock - 1) / kBlock),
      entries_(blocks() * kBlock * sizeof(Entry), resident),
      seed_(hash_seed) {}

std::uint32_t VerdictMemory::clock(Instant now) const {
  const Duration watched = now.time_since_epoch() - Duration(skipped_.load(kRelaxed));
  return static_cast<std::uint32_t>(std::chrono::floor<std::chrono::seconds>(watched).count());
}

void VerdictMemory::remember(const Flow& flow, Instant last_packet, Duration timeout, Instant now) {
  const bool udp = flow.key.protocol == Protocol::kUdp;
  put(flow.key.hash(seed_),
      {.score = flow.verdict.score,
       .until = clock(last_packet + (udp ? timeout + kUdpLifetime : kTcpLifetime)),
       .class_id = flow.verdict.class_id,
       .model = flow.model,
       .vlan = flow.vlan,
       .packet_bits = static_cast<std::uint8_t>(std::bit_width(flow.packets())),
       .look = flow.verdict.look,
       .match = flow.verdict.reason == Reason::kMatch,
       .large = flow.verdict.large,
       .client_side = flow.client_side,
       .udp = udp},
      now);
}

void VerdictMemory::put(std::uint64_t hash, RememberedFlow flow, Instant now) {
  std::size_t place = first_way(hash);
  if (const auto known = find(hash)) {
    place = *known;
    flow.packet_bits = std::max(flow.packet_bits, load(place).flow().packet_bits);
  } else {
    std::array<double, kWays> worths{};
    for (std::size_t way = 0; way < kWays; ++way)
      worths[way] = worth_of(load(place + way).flow(), clock(now));
    place += std::ranges::min_element(worths) - worths.begin();
  }
  store(place, Entry::of(hash, flow));
  if (empty_.load(kRelaxed)) empty_.store(false, kRelaxed);
}

void VerdictMemory::forget(const FlowKey& key) {
  if (const auto known = find(key.hash(seed_))) store(*known, {});
}

std::optional<RememberedFlow> VerdictMemory::recall(const FlowKey& key, Instant now) const {
  if (empty_.load(kRelaxed)) return std::nullopt;
  const std::uint64_t hash = key.hash(seed_);
  for (std::size_t way = 0; way < kWays; ++way) {
    const Entry entry = load(first_way(hash) + way);
    if (entry.hash() == hash && worth_of(entry.flow(), clock(now)) > 0) return entry.flow();
  }
  return std::nullopt;
}

void VerdictMemory::prefetch(const FlowKey& key) const {
  if (empty_.load(kRelaxed)) return;
  const Entry* ways = entries_.as<Entry>() + first_way(key.hash(seed_));
  __builtin_prefetch(ways);
  __builtin_prefetch(&ways[kWays - 1].words.back());
}

void VerdictMemory::copy(std::size_t block, std::span<Entry, kBlock> out) const {
  for (std::size_t at = 0; at < kBlock; ++at) out[at] = load(block * kBlock + at);
}

std::size_t VerdictMemory::first_way(std::uint64_t hash) const {
  return ((hash >> 32) * (blocks() * kBlock / kWays) >> 32) * kWays;
}

std::optional<std::size_t> VerdictMemory::find(std::uint64_t hash) const {
  for (std::size_t at = first_way(hash), end = at + kWays; at < end; ++at) {
    if (load(at).hash() == hash) return at;
  }
  return std::nullopt;
}

VerdictMemory::Entry VerdictMemory::load(std::size_t at) const {
  Entry& entry = entries_.as<Entry>()[at];
  const auto word = [](std::uint64_t& place) { return std::atomic_ref(place).load(kRelaxed); };
  return {word(entry.check), {word(entry.words[0]), word(entry.words[1])}};
}

void VerdictMemory::store(std::size_t at, const Entry& entry) {
  Entry& place = entries_.as<Entry>()[at];
  std::atomic_ref(place.check).store(entry.check, kRelaxed);
  for (std::size_t word = 0; word < entry.words.size(); ++word)
    std::atomic_ref(place.words[word]).store(entry.words[word], kRelaxed);
  changed_[at / kBlock].store(true, std::memory_order_release);
}

}  // namespace flowsieve
