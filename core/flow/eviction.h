// Which flow gives way when there is no room. A flood can look like anything, so no kind of flow is
// safe or doomed in itself: what gives a flood away is that its flows are many and alike.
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

// Equal for flows that have come about equally far.
inline unsigned stage_of(const FlowEntry& flow) {
  const auto magnitude = [](std::uint32_t packets) -> unsigned {
    return std::bit_width(std::min(packets, 8U));
  };
  return unsigned{flow.pending()} | unsigned{flow.key.protocol == Protocol::kTcp} << 1 |
         magnitude(flow.packets[0]) << 2 | magnitude(flow.packets[1]) << 5;
}

// The longest idle. If most are at one stage, the others may be idle for much longer before they
// go.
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
