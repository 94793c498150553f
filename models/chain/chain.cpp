#include "models/chain/chain.h"

#include <algorithm>

#include "core/features/features.h"
#include "core/features/rhythm.h"

namespace flowsieve {

Chain::Chain(const Model& model, ClassNames& names) : window_(model.window) {
  for (const Stage& stage : model.stages) names.add(stage.name);
  const Stage* large = model.large_flows ? &model.large_flows->stage : nullptr;
  for (const LookParts& look : looks_of(model)) {
    if (!reads_rhythm(look.packets)) {
      if (!windows_.empty()) later_looks_.push_back(look.packets);
      windows_.emplace_back(look, large, names);
    } else if (std::ranges::any_of(look.stages, &Stage::enabled)) {
      rhythm_.emplace(look, large, names);
      for (Look end = kStretch; end <= kMaxDatagrams; end += kStretch) later_looks_.push_back(end);
    }
  }
}

Finding Chain::first_look(const Observation& window) const {
  return windows_.front().run(features_of(window), window.protocol, window_.length);
}

std::optional<Verdict> Chain::later_look(Look look, const Trace& trace) const {
  if (reads_rhythm(look)) {
    const std::span<const Datagram> stretch = stretch_at(look, trace.datagrams);
    if (stretch.empty()) return std::nullopt;
    return rhythm_->run(rhythm_of(stretch), Protocol::kUdp, look).verdict;
  }
  const std::size_t later = std::ranges::find(later_looks_, look) - later_looks_.begin();
  const Observation window = trace.window.first(look);
  const Look before = later == 0 ? window_.length : later_looks_[later - 1];
  if (window.count <= before || obstacle(window)) return std::nullopt;
  return windows_[later + 1].run(features_of(window), window.protocol, look).verdict;
}

Verdict Chain::classify(std::span<const float> answers) const {
  // Any protocol would do, since no stage of such a model is tied to one.
  return windows_.front().run(answers, Protocol::kTcp, /*look=*/0).verdict;
}

}  // namespace flowsieve
