#include "models/chain/model.h"

#include <algorithm>
#include <stdexcept>

#include "core/features/features.h"
#include "core/features/rhythm.h"

namespace flowsieve {
namespace {

template <typename T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

const Stage* find_stage(const Model& model, std::string_view name) {
  const auto stage = std::ranges::find(model.stages, name, &Stage::name);
  return stage == model.stages.end() ? nullptr : &*stage;
}

bool has_certified_limit(const Model& model, std::string_view name) {
  if (!model.certificate || model.certificate->rule != Rule::kCertified) return false;
  return std::ranges::any_of(model.certificate->limits, [&](const Evidence& evidence) {
    return evidence.limit.called == name && !evidence.limit.truly;
  });
}

void require_flow_model(const Model& model, const std::string& name) {
  if (!model.table) return;
  throw std::runtime_error(name + ": this model reads a table's columns, such as '" +
                           model.table->front().column +
                           "', and cannot classify traffic; train one on captures or a flow table");
}

std::span<const LaterLook> later_looks_of(const Model& model) {
  return model.later_looks ? *model.later_looks : std::span<const LaterLook>{};
}

std::vector<LookParts> looks_of(const Model& model) {
  std::vector<LookParts> looks{
      {.packets = model.window.length,
       .kernel = model.kernel,
       .axes = model.axes,
       .patterns = model.patterns,
       .features = model.table ? question_names(*model.table) : feature_names()}};
  LookParts rhythm{
      .packets = kStretch, .kernel = Kernel::kGaussian, .features = rhythm_feature_names()};
  if (model.large_flows) looks.front().stages.push_back(&model.large_flows->stage);
  for (const Stage& stage : model.stages)
    (stage.reads_rhythm() ? rhythm : looks.front()).stages.push_back(&stage);
  for (const LaterLook& later : later_looks_of(model)) {
    looks.push_back({later.packets, model.kernel, later.axes, later.patterns, {}, feature_names()});
    for (const Stage& stage : later.stages) looks.back().stages.push_back(&stage);
  }
  if (!rhythm.stages.empty()) looks.push_back(std::move(rhythm));
  return looks;
}

std::vector<Axis> LookParts::unit_axes() const {
  std::vector<Axis> units;
  const auto add = [&](std::span<const Axis> some) {
    for (const Axis& axis : some) {
      if (units.size() <= kMaxAxes) add_once(units, axis.unit());
    }
  };
  add(axes);
  for (const Stage* stage : stages) {
    if (stage->has_own_axes()) add(*stage->gaussian->axes);
  }
  return units;
}

std::vector<std::string> LookParts::features_read() const {
  std::vector<std::string> names;
  for (const Axis& axis : unit_axes()) add_once(names, axis.feature);
  for (const Pattern& pattern : patterns) {
    for (const Term& term : pattern) add_once(names, term.feature);
  }
  return names;
}

std::vector<std::string> features_read(const Model& model) {
  std::vector<std::string> names;
  for (const LookParts& look : looks_of(model)) {
    if (reads_rhythm(look.packets)) continue;
    for (const std::string& name : look.features_read()) add_once(names, name);
  }
  return names;
}

}  // namespace flowsieve
