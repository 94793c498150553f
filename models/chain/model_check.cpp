#include <algorithm>

#include <fmt/format.h>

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

void check_encoding(const LookParts& look, const std::string& place) {
  check_axes(look.axes, place + "axes");
  require(look.unit_axes().size() <= kMaxAxes, place + "stages",
          fmt::format("at most {} axes in all that differ in more than their factor", kMaxAxes));
  const std::string patterns = place + "patterns";
  require(look.patterns.size() <= kMaxPatterns, patterns, fmt::format("at most {}", kMaxPatterns));
  for (const Pattern& pattern : look.patterns) {
    require(pattern.size() <= kMaxTerms, patterns, fmt::format("at most {} terms", kMaxTerms));
    for (const Term& term : pattern) require(term.shift <= kMaxShift, patterns, "shifts to 31");
  }
  for (const std::string& feature : look.features_read()) {
    require(std::ranges::count(look.features, feature) > 0, "features",
            fmt::format("one that this version computes, not {:?}", feature));
  }
}

void check_stage(const LookParts& look, const Stage& stage, const std::string& place) {
  require(!stage.name.empty() && stage.name != kUnknownName, place + ".class",
          "a name other than \"unknown\"");
  if (stage.has_own_axes()) check_axes(*stage.gaussian->axes, place + ".gaussian.axes");
  if (!stage.enabled) return;
  if (look.kernel == Kernel::kMatch) {
    require(stage.match && stage.match->tokens.size() == stage.match->weights.size(),
            place + ".match", "tokens, and one weight for each");
    return;
  }
  const std::size_t axes = stage.gaussian ? look.axes_of(*stage.gaussian).size() : 0;
  require(stage.gaussian &&
              stage.gaussian->coordinates.size() == stage.gaussian->coefficients.size() * axes,
          place + ".gaussian", "coefficients, and for each one a coordinate on every axis");
  require(axes > 0,
          stage.gaussian->axes || stage.reads_rhythm() ? place + ".gaussian.axes" : "axes",
          "at least one");
  require(stage.gaussian->sigma >= kLeastDivisor, place + ".gaussian.sigma", "a positive number");
}

void check_later_look(const Model& model, const LookParts& look, Look before,
                      const std::string& place) {
  require(!model.table, place, "none in a model of a table");
  require(look.packets > before && look.packets <= kMaxWindowLength, place + ".packets",
          fmt::format("more than the look before has, and at most {}", kMaxWindowLength));
  const Stage* previous = nullptr;
  for (std::size_t index = 0; index < look.stages.size(); ++index) {
    const Stage& stage = *look.stages[index];
    const std::string here = fmt::format("{}.stages[{}]", place, index);
    check_stage(look, stage, here);
    const Stage* first = find_stage(model, stage.name);
    require(first != nullptr && first->enabled && !first->turn && !stage.turn &&
                (previous == nullptr || first > previous),
            here + ".class", "enabled classes of the model that have no turn, in their order");
    previous = first;
  }
  check_encoding(look, place + '.');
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
  require(!model.stages.empty() && model.stages.size() <= kMaxStages, "stages",
          fmt::format("1 to {}", kMaxStages));
  require(later_looks_of(model).size() < kMaxWindowLength, "later_looks",
          fmt::format("fewer than {}", kMaxWindowLength));
  const std::vector<LookParts> looks = looks_of(model);
  for (std::size_t index = 0; index < model.stages.size(); ++index) {
    const Stage& stage = model.stages[index];
    const std::string place = fmt::format("stages[{}]", index);
    check_stage(stage.reads_rhythm() ? looks.back() : looks.front(), stage, place);
    require(find_stage(model, stage.name) == &stage, place + ".class", "one stage for a class");
    require(!model.table || !stage.turn, place + ".turn", "none in a model of a table");
  }
  if (model.large_flows) {
    check_stage(looks.front(), model.large_flows->stage, "large_flows.stage");
    require(!model.large_flows->stage.turn, "large_flows.stage.turn", "none");
  }
  const std::size_t questions = looks.front().features.size();
  require(!model.table || (questions > 0 && questions <= kMaxAxes), "table",
          fmt::format("1 to {} questions", kMaxAxes));
  check_encoding(looks.front(), "");
  const std::size_t later = later_looks_of(model).size();
  for (std::size_t index = 0; index < later; ++index) {
    check_later_look(model, looks[index + 1], looks[index].packets,
                     fmt::format("later_looks[{}]", index));
  }
  if (looks.size() > 1 + later) check_encoding(looks.back(), "");
  if (model.certificate) check_certificate(model, *model.certificate);
  if (model.baseline) check_baseline(*model.baseline);
}

}  // namespace flowsieve
