#include <algorithm>

#include <fmt/format.h>

#include "core/features/features.h"
#include "io/json/field.h"
#include "models/chain/model.h"

namespace flowsieve {
namespace {

constexpr std::size_t kMaxShift = 31;
constexpr std::size_t kMaxTerms = 16;
constexpr float kLeastDivisor = 1e-6F;

void require(bool holds, const std::string& place, const std::string& expected) {
  if (!holds) throw BadField(place + ": expected " + expected);
}

void check_axes(std::span<const Axis> axes, const std::string& place) {
  require(axes.size() <= kMaxAxes, place, fmt::format("at most {}", kMaxAxes));
  for (const Axis& axis : axes) {
    const bool periodic = axis.scaling == Scaling::kCosine || axis.scaling == Scaling::kSine;
    require(!periodic || axis.period >= kLeastDivisor, place, "a positive period for cos and sin");
  }
}

void check_encoding(const Model& model) {
  require(unit_axes(model).size() <= kMaxAxes, "stages",
          fmt::format("at most {} axes in all that differ in more than their factor", kMaxAxes));
  require(model.patterns.size() <= kMaxPatterns, "patterns",
          fmt::format("at most {}", kMaxPatterns));
  for (const Pattern& pattern : model.patterns) {
    require(pattern.size() <= kMaxTerms, "patterns", fmt::format("at most {} terms", kMaxTerms));
    for (const Term& term : pattern) require(term.shift <= kMaxShift, "patterns", "shifts to 31");
  }
  const auto known = model.table ? question_names(*model.table) : feature_names();
  require(!model.table || (!known.empty() && known.size() <= kMaxAxes), "table",
          fmt::format("1 to {} questions", kMaxAxes));
  for (const std::string& feature : features_read(model)) {
    require(std::ranges::count(known, feature) > 0, "features",
            fmt::format("one that this version computes, not {:?}", feature));
  }
}

void check_stage(const Model& model, const Stage& stage, const std::string& place) {
  require(!stage.name.empty() && stage.name != kUnknownName, place + ".class",
          "a name other than \"unknown\"");
  if (stage.has_own_axes()) check_axes(*stage.gaussian->axes, place + ".gaussian.axes");
  if (!stage.enabled) return;
  if (model.kernel == Kernel::kMatch) {
    require(stage.match && stage.match->tokens.size() == stage.match->weights.size(),
            place + ".match", "tokens, and one weight for each");
    return;
  }
  const std::size_t axes = stage.gaussian ? axes_of(model, *stage.gaussian).size() : 0;
  require(stage.gaussian &&
              stage.gaussian->coordinates.size() == stage.gaussian->coefficients.size() * axes,
          place + ".gaussian", "coefficients, and for each one a coordinate on every axis");
  require(axes > 0, stage.gaussian->axes ? place + ".gaussian.axes" : "axes", "at least one");
  require(stage.gaussian->sigma >= kLeastDivisor, place + ".gaussian.sigma", "a positive number");
}

void check_certificate(const Model& model, const Certificate& certificate) {
  const auto check_limit = [](const Evidence& evidence) {
    require(evidence.limit.at_most > 0 && evidence.limit.at_most < 1, "certificate",
            "limits between 0 and 1");
  };
  for (const Evidence& evidence : certificate.limits) {
    require(find_stage(model, evidence.limit.called) != nullptr, "certificate.limits",
            fmt::format("classes that have a stage, not {:?}", evidence.limit.called));
    check_limit(evidence);
  }
  if (certificate.full_windows) std::ranges::for_each(*certificate.full_windows, check_limit);
  for (const ViewEvidence& view : certificate.views.value_or(std::vector<ViewEvidence>{}))
    std::ranges::for_each(view.limits, check_limit);
  if (certificate.large_flows) check_limit(*certificate.large_flows);
  require(!certificate.large_flows || model.large_flows, "certificate.large_flows",
          "a large-flow stage to go with it");
}

void check_baseline(const Baseline& baseline) {
  require(baseline.bin_width >= kLeastDivisor, "baseline.bin_width", "a positive number");
  require(baseline.bins > 0, "baseline.bins", "at least one");
  require(baseline.classes.size() <= kMaxStages + 1, "baseline.classes", "each class once");
  for (const ScoreCounts& counts : baseline.classes) {
    require(counts.flows.size() == baseline.bins, "baseline.classes", "a count for each bin");
  }
}

}  // namespace

void check_model(const Model& model) {
  require(model.window.length >= 1 && model.window.length <= kMaxWindowLength, "window.length",
          fmt::format("1 to {}", kMaxWindowLength));
  check_axes(model.axes, "axes");
  require(!model.stages.empty() && model.stages.size() <= kMaxStages, "stages",
          fmt::format("1 to {}", kMaxStages));
  for (std::size_t index = 0; index < model.stages.size(); ++index) {
    const Stage& stage = model.stages[index];
    const std::string place = fmt::format("stages[{}]", index);
    check_stage(model, stage, place);
    require(find_stage(model, stage.name) == &stage, place + ".class", "one stage for a class");
  }
  if (model.large_flows) check_stage(model, model.large_flows->stage, "large_flows.stage");
  check_encoding(model);
  if (model.certificate) check_certificate(model, *model.certificate);
  if (model.baseline) check_baseline(*model.baseline);
}

}  // namespace flowsieve
