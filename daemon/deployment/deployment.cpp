#include "daemon/deployment/deployment.h"

#include <algorithm>

#include <fmt/format.h>

#include "daemon/dataplane/reports.h"
#include "io/json/field.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

// A copy of the shipped model in a file counts too.
bool is_shipped(const Deployment& deployment) {
  if (deployment.settings.model.empty()) return true;
  static const std::string shipped_id = model_id(shipped_model());
  return deployment.model_id == shipped_id;
}

std::string certifying_command(const std::string& name) {
  return fmt::format("flowsieve train FLOWS.csv --fdr {}=5% -o MODEL.json", name);
}

// A wrong verdict that costs packets must have a known bound, on traffic like the operator's.
void require_certificate(const Deployment& deployment, const std::string& name, Action action) {
  if (!deployment.record.certified.contains(name)) {
    throw BadField(fmt::format(
        "cannot {} a class that has no certified limit in the model ({}); certify one with '{}'",
        name_of(action), deployment.model_source(), certifying_command(name)));
  }
  if (!deployment.settings.policy.trust_shipped_model && deployment.record.shipped) {
    throw BadField(fmt::format(
        "the shipped model was certified on other people's traffic; to {} by it anyway set "
        "policy.trust_shipped_model to true, or certify your own with '{}'",
        name_of(action), certifying_command(name)));
  }
}

// Returns a warning, if there is cause for one.
std::optional<std::string> check_treatment(const Deployment& deployment, const Model& model,
                                           const std::string& name, Action action) {
  if (name == kUnknownName) return std::nullopt;
  const Stage* stage = find_stage(model, name);
  if (stage == nullptr) {
    std::vector<std::string_view> choices(deployment.classes.begin(), deployment.classes.end());
    choices.push_back(kUnknownName);
    throw BadField(fmt::format("the model ({}) has no such class; {}", deployment.model_source(),
                               suggest(name, choices)));
  }
  if (action == Action::kPass) return std::nullopt;
  if (action != Action::kMark) require_certificate(deployment, name, action);
  if (!stage->enabled) return "the model never names this class, so the action has no effect";
  if (stage->turn == Turn::kLast && looks_of(model).size() > 1) {
    return fmt::format(
        "{} is named only after the model's last look, and the action misses flows that end sooner",
        name);
  }
  // That share is of the first look, so no fewer end before a later one.
  if (stage->full_window_share >= 0.5) return std::nullopt;
  return fmt::format("{:.0f}% of {} flows end before their verdict, and the action misses those",
                     100 * (1 - stage->full_window_share), name);
}

void check_policy(Deployment& deployment, const Model& model) {
  for (const auto& [name, treatment] : deployment.settings.policy.classes) {
    const std::string place =
        fmt::format("{}: policy.classes.{}: ", deployment.settings.file, name);
    try {
      const auto warning = check_treatment(deployment, model, name, treatment.action);
      if (warning) deployment.warnings.push_back(place + *warning);
    } catch (const BadField& fault) {
      throw std::runtime_error(place + fault.what());
    }
  }
}

std::shared_ptr<const Classifier> build_chain(const Deployment& deployment, const Model& model,
                                              ClassNames& names) {
  for (const std::string& name : deployment.classes) names.add(name);
  try {
    if (names.size() > kMaxCountedClasses) {
      throw std::runtime_error(fmt::format(
          "one daemon counts {} classes over all its models; restart it", kMaxCountedClasses));
    }
    return std::make_shared<const Chain>(model, names);
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(
        fmt::format("{}: cannot classify traffic: {}", deployment.model_source(), fault.what()));
  }
}

}  // namespace

bool Deployment::accepts_verdicts_of(const ModelRecord& earlier, const std::string& name,
                                     Action action) const {
  // A flow that was unknown to the earlier model may be of a class that only this one has.
  if (name == kUnknownName) return std::ranges::includes(earlier.classes, record.classes);
  if (action == Action::kMark || !earlier.classes.contains(name)) return true;
  return earlier.certified.contains(name) &&
         (!earlier.shipped || settings.policy.trust_shipped_model);
}

Deployment prepare_deployment(Settings settings, ClassNames& names) {
  const Model model = settings.model.empty() ? shipped_model() : read_model(settings.model);
  return prepare_deployment(std::move(settings), model, names);
}

Deployment prepare_deployment(Settings settings, const Model& model, ClassNames& names) {
  Deployment deployment{.settings = std::move(settings),
                        .model_id = model_id(model),
                        .certificate = model.certificate,
                        .baseline = model.baseline};
  require_flow_model(model, deployment.model_source());
  deployment.record = {.id = deployment.model_id, .shipped = is_shipped(deployment)};
  for (const Stage& stage : model.stages) {
    deployment.classes.push_back(stage.name);
    deployment.record.classes.insert(stage.name);
    if (has_certified_limit(model, stage.name)) deployment.record.certified.insert(stage.name);
  }
  check_policy(deployment, model);

  ClassNames extended = names;
  deployment.classifier = build_chain(deployment, model, extended);
  names = std::move(extended);

  deployment.policy.exemptions = deployment.settings.policy.exemptions;
  deployment.policy.treatments.resize(names.size());
  for (const auto& [name, treatment] : deployment.settings.policy.classes) {
    deployment.policy.treatments[index_of(*names.find(name))] = treatment;
  }
  return deployment;
}

}  // namespace flowsieve
