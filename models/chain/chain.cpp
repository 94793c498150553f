#include "models/chain/chain.h"

#include <algorithm>
#include <array>

#include "core/features/features.h"

namespace flowsieve {
namespace {

std::vector<std::string> feature_order(const Model& model) {
  return model.table ? question_names(*model.table) : feature_names();
}

}  // namespace

Chain::GaussianStage::GaussianStage(const SupportVectors& vectors, std::span<const Axis> axes,
                                    std::span<const Axis> shared_axes)
    : sum_(vectors, axes.size()) {
  for (const Axis& axis : axes) {
    const auto shared = std::ranges::find(shared_axes, axis.unit()) - shared_axes.begin();
    sources_.push_back({static_cast<std::uint32_t>(shared), axis.factor});
  }
}

float Chain::GaussianStage::at(std::span<const float> shared_point) const {
  std::array<float, kMaxAxes> point;
  for (std::size_t axis = 0; axis < sources_.size(); ++axis)
    point[axis] = sources_[axis].factor * shared_point[sources_[axis].shared_axis];
  return sum_.at(std::span(point).first(sources_.size()));
}

Chain::Chain(const Model& model, ClassNames& names)
    : window_(model.window),
      kernel_(model.kernel),
      embedding_(unit_axes(model), feature_order(model)),
      tokenizer_(model.patterns, feature_order(model)) {
  std::vector<const TokenWeights*> weights;
  const auto add = [&](const Stage& stage, std::optional<ClassId> class_id) {
    if (!stage.enabled) return;
    stages_.push_back({class_id, stage.protocol, stage.bias, stage.threshold});
    if (kernel_ == Kernel::kMatch) {
      weights.push_back(&*stage.match);
    } else {
      gaussian_stages_.emplace_back(*stage.gaussian, axes_of(model, *stage.gaussian),
                                    embedding_.axes());
    }
  };
  if (model.large_flows) add(model.large_flows->stage, std::nullopt);
  for (const Stage& stage : model.stages) add(stage, names.add(stage.name));
  token_table_ = TokenTable(weights);
}

template <typename KernelSum>
Verdict Chain::run(Protocol protocol, KernelSum kernel_sum) const {
  Verdict verdict{.reason = Reason::kNoMatch};
  std::optional<float> closest;
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const StageEntry& stage = stages_[index];
    if (stage.protocol && stage.protocol != protocol) continue;
    const float score = (kernel_sum(index) + stage.bias) - stage.threshold;
    if (!stage.class_id) {
      verdict.large = score > 0;
    } else if (score > 0) {
      return {score, *stage.class_id, Reason::kMatch, verdict.large};
    } else {
      closest = std::max(closest.value_or(score), score);
    }
  }
  verdict.score = closest.value_or(0);
  return verdict;
}

Verdict Chain::classify(const Observation& observation) const {
  return classify(features_of(observation), observation.protocol);
}

Verdict Chain::classify(std::span<const float> features, Protocol protocol) const {
  if (kernel_ == Kernel::kGaussian) {
    std::array<float, kMaxAxes> coordinates;
    const auto point = std::span(coordinates).first(embedding_.size());
    embedding_.embed(features, point);
    return run(protocol, [&](std::size_t stage) { return gaussian_stages_[stage].at(point); });
  }
  std::array<std::uint32_t, kMaxPatterns> tokens;
  std::array<std::int32_t, kMaxStages + 1> sums;
  tokenizer_.tokenize(features, tokens);
  token_table_.sum(std::span(tokens).first(tokenizer_.size()), sums);
  return run(protocol,
             [&](std::size_t stage) { return static_cast<float>(sums[stage]) * kWeightUnit; });
}

}  // namespace flowsieve
