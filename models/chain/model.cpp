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

std::vector<std::string> features_read(const Model& model) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const Axis& axis : model.axes) add(axis.feature);
  for (const Pattern& pattern : model.patterns) {
    for (const Term& term : pattern) add(term.feature);
  }
  return names;
}

}  // namespace flowsieve
