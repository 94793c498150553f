#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "core/flow/verdict.h"

namespace flowsieve {

// Programs repeat themselves, so many flows show exactly the window of a recent one. Those get the
// finding of its first look without another pass through the chain.
class VerdictCache {
 public:
  // Must be called whenever the classifier changes.
  void clear() {
    for (Line& line : lines_) line.finding = {};
  }

  Finding first_look(const Observation& observation, const Classifier& classifier) {
    static_assert(std::has_unique_object_representations_v<Observation>);
    Line& line = lines_[XXH3_64bits(&observation, sizeof observation) % kLines];
    if (line.finding.verdict.pending() ||
        std::memcmp(&line.observation, &observation, sizeof observation) != 0) {
      line = {observation, take_first_look(observation, classifier)};
    }
    return line.finding;
  }

 private:
  static constexpr std::size_t kLines = 2048;

  struct Line {
    Observation observation;
    Finding finding;
  };

  std::vector<Line> lines_{kLines};
};

}  // namespace flowsieve
