// Chooses the flow to evict from a full table. A flood can imitate any kind of flow, so no kind is
// protected. Instead, flows that resemble most of the table go first, since a flood's are alike.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/flow/entry.h"

namespace flowsieve {

// How many flows an eviction compares.
inline constexpr std::size_t kEvictionSample = 8;

inline constexpr int kMajorityWeight = 256;

struct EvictionCandidate {
  const FlowEntry* flow;
  Duration idle;
};

inline bool has_nothing_to_lose(const FlowEntry& flow) {
  return flow.tcp.closed() || !(flow.pending() || flow.verdict().judged());
}

// Equal for flows with the same protocol and state, and about as many packets each way.
inline unsigned stage_of(const FlowEntry& flow) {
  const auto magnitude = [](std::uint32_t packets) -> unsigned {
    return std::bit_width(std::min(packets, 8U));
  };
  return unsigned{flow.pending()} | unsigned{flow.key.protocol == Protocol::kTcp} << 1 |
         magnitude(flow.packets[0]) << 2 | magnitude(flow.packets[1]) << 5;
}

// The one that has been idle longest. Idle time counts many times over for flows at the same stage
// as most of the sample.
inline std::size_t choose_victim(const std::array<EvictionCandidate, kEvictionSample>& sample) {
  std::array<unsigned, kEvictionSample> stages{};
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (has_nothing_to_lose(*sample[i].flow)) return i;
    stages[i] = stage_of(*sample[i].flow);
  }
  std::array<Duration, kEvictionSample> weighted{};
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const bool in_majority = 2 * std::ranges::count(stages, stages[i]) > std::ssize(sample);
    weighted[i] = (sample[i].idle + Duration{1}) * (in_majority ? kMajorityWeight : 1);
  }
  return std::ranges::max_element(weighted) - weighted.begin();
}

}  // namespace flowsieve
