#include "models/chain/model.h"

#include <algorithm>
#include <stdexcept>

namespace flowsieve {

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

std::span<const Axis> axes_of(const Model& model, const SupportVectors& vectors) {
  return vectors.axes ? *vectors.axes : model.axes;
}

std::vector<Axis> unit_axes(const Model& model) {
  std::vector<Axis> units;
  const auto add = [&](std::span<const Axis> axes) {
    for (const Axis& axis : axes) {
      if (units.size() <= kMaxAxes && std::ranges::count(units, axis.unit()) == 0)
        units.push_back(axis.unit());
    }
  };
  const auto add_own = [&](const Stage& stage) {
    if (stage.has_own_axes()) add(*stage.gaussian->axes);
  };
  add(model.axes);
  if (model.large_flows) add_own(model.large_flows->stage);
  std::ranges::for_each(model.stages, add_own);
  return units;
}

std::vector<std::string> features_read(const Model& model) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const Axis& axis : unit_axes(model)) add(axis.feature);
  for (const Pattern& pattern : model.patterns) {
    for (const Term& term : pattern) add(term.feature);
  }
  return names;
}

}  // namespace flowsieve
