// How a model's verdicts fell at the end of its training, for the drift signal to compare with.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace flowsieve {

// The flows that one stage named or, for "unknown", that none did.
struct ScoreCounts {
  std::string name;
  std::vector<std::uint64_t> flows;  // by bin

  friend bool operator==(const ScoreCounts&, const ScoreCounts&) = default;
};

struct Baseline {
  float bin_width = 0.25F;
  std::uint8_t bins = 16;  // the last has no upper end
  std::vector<ScoreCounts> classes;

  // By a score's distance from the threshold, since those of unknown flows are negative.
  std::size_t bin_of(float score) const {
    const float last = static_cast<float>(bins) - 1;
    return static_cast<std::size_t>(std::min(last, std::abs(score) / bin_width));
  }

  friend bool operator==(const Baseline&, const Baseline&) = default;
};

}  // namespace flowsieve
