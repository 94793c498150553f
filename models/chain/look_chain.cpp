#include "models/chain/look_chain.h"

#include <algorithm>
#include <array>

namespace flowsieve {

LookChain::GaussianStage::GaussianStage(const SupportVectors& vectors, std::span<const Axis> axes,
                                        std::span<const Axis> shared_axes)
    : sum_(vectors, axes.size()) {
  for (const Axis& axis : axes) {
    const auto shared = std::ranges::find(shared_axes, axis.unit()) - shared_axes.begin();
    sources_.push_back({static_cast<std::uint32_t>(shared), axis.factor});
  }
}

float LookChain::GaussianStage::at(std::span<const float> shared_point) const {
  std::array<float, kMaxAxes> point;
  for (std::size_t axis = 0; axis < sources_.size(); ++axis)
    point[axis] = sources_[axis].factor * shared_point[sources_[axis].shared_axis];
  return sum_.at(std::span(point).first(sources_.size()));
}

LookChain::LookChain(const LookParts& look, const Stage* large, ClassNames& names)
    : kernel_(look.kernel),
      embedding_(look.unit_axes(), look.features),
      tokenizer_(look.patterns, look.features) {
  std::vector<const TokenWeights*> weights;
  for (const bool waits : {false, true}) {
    for (const Stage* stage : look.stages) {
      if (!stage->enabled || waits != (stage->turn == Turn::kLast)) continue;
      stages_.push_back({stage == large ? std::nullopt : std::optional(names.add(stage->name)),
                         stage->protocol, waits, stage->bias, stage->threshold});
      if (kernel_ == Kernel::kMatch) {
        weights.push_back(&*stage->match);
      } else {
        gaussian_stages_.emplace_back(*stage->gaussian, look.axes_of(*stage->gaussian),
                                      embedding_.axes());
      }
    }
  }
  token_table_ = TokenTable(weights);
}

template <typename KernelSum>
Finding LookChain::run_stages(Protocol protocol, Look look, KernelSum kernel_sum) const {
  bool large = false;
  std::optional<float> closest;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const StageEntry& stage = stages_[index];
    if (stage.protocol && stage.protocol != protocol) continue;
    const float score = (kernel_sum(index) + stage.bias) - stage.threshold;
    if (!stage.class_id) {
      large = score > 0;
    } else if (score > 0) {
      return {{score, *stage.class_id, Reason::kMatch, large, look}, /*conclusive=*/!stage.waits};
    } else {
      closest = std::max(closest.value_or(score), score);
    }
  }
  return {{closest.value_or(0), ClassId::kUnknown, Reason::kNoMatch, large, look},
          /*conclusive=*/false};
}

Finding LookChain::run(std::span<const float> features, Protocol protocol, Look look) const {
  if (kernel_ == Kernel::kGaussian) {
    std::array<float, kMaxAxes> coordinates;
    const auto point = std::span(coordinates).first(embedding_.size());
    embedding_.embed(features, point);
    return run_stages(protocol, look,
                      [&](std::size_t stage) { return gaussian_stages_[stage].at(point); });
  }
  std::array<std::uint32_t, kMaxPatterns> tokens;
  std::array<std::int32_t, kMaxStages + 1> sums;
  tokenizer_.tokenize(features, tokens);
  token_table_.sum(std::span(tokens).first(tokenizer_.size()), sums);
  return run_stages(protocol, look, [&](std::size_t stage) {
    return static_cast<float>(sums[stage]) * kWeightUnit;
  });
}

}  // namespace flowsieve
