#include "daemon/deployment/manager.h"

#include <system_error>

#include <fmt/core.h>

#include "daemon/dataplane/reports.h"
#include "daemon/journal/journal.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

Deployment prepare_reload(const Flags& flags, const Settings& running,
                          const std::optional<std::string>& model, ClassNames& names) {
  Settings settings = model ? running : read_settings(flags);
  if (model) settings.model = *model;
  const bool needs_restart = settings.dataplane != running.dataplane ||
                             settings.service != running.service ||
                             settings.remembered_flows != running.remembered_flows;
  settings.remembered_flows = running.remembered_flows;
  settings.dataplane = running.dataplane;
  settings.service = running.service;

  Deployment deployment = prepare_deployment(std::move(settings), names);
  if (needs_restart) {
    deployment.warnings.push_back(
        flags.config + R"(: changes outside of "model" and "policy" wait for a restart)");
  }
  return deployment;
}

Loader::Load with_nothing_to_load(Loader::Apply apply) {
  return [apply = std::move(apply)] { return apply; };
}

}  // namespace

DeploymentManager::DeploymentManager(Flags flags)
    : flags_(std::move(flags)), active_(prepare_deployment(read_settings(flags_), names_)) {
  for (const std::string& warning : warnings()) log_warning(warning);
}

void DeploymentManager::connect(std::function<void(Plan)> install) {
  const auto number_class = [this](const std::string& name) {
    // Classes of earlier runs get half of the ids at most, to leave room for this run's models.
    return names_.size() < kMaxCountedClasses / 2 ? names_.add(name) : names_.find(name);
  };
  verdicts_.emplace(
      active_.settings.service.state_file("verdicts.bin"), active_.settings.remembered_flows,
      VerdictFile::Numbering{number_class, std::bind_front(&DeploymentManager::add_model, this)});
  install_ = std::move(install);
  this->install();
  for (const ModelRecord& record : records_) note_barred_classes(record);
  for (const std::string& warning : handover_warnings_) log_warning(warning);
}

std::vector<std::string> DeploymentManager::warnings() const {
  std::vector<std::string> all = active_.warnings;
  for (const std::string& name : suspensions_.of(active_.model_id)) {
    all.push_back(
        fmt::format("{0} is suspended, since the audit found its limit broken; 'flowsieve ctl "
                    "restore {0}' ends that",
                    name));
  }
  all.insert(all.end(), handover_warnings_.begin(), handover_warnings_.end());
  if (const auto of_mode = mode_warning()) all.push_back(*of_mode);
  return all;
}

std::optional<std::string> DeploymentManager::mode_warning() const {
  if (mode() != Mode::kEnforce || attachment_ != Attachment::kTap) return mode_.warning();
  return "a tap cannot change the traffic: the counts of marked and dropped packets only show what "
         "a bridge would do";
}

DeploymentManager::Models DeploymentManager::models() const {
  const std::scoped_lock lock(mutex_);
  return models_;
}

Loader::Load DeploymentManager::reload(const std::optional<std::string>& model) {
  return [this, model, flags = flags_, running = active_.settings, names = names_]() mutable {
    const Deployment next = prepare_reload(flags, running, model, names);
    return [this, next, names] {
      names_ = names;
      activate(next);
      ++reloads_.succeeded;
      reloads_.last_succeeded = true;
      log_change("reloaded");
    };
  };
}

void DeploymentManager::note_failed_reload(const std::string& cause) {
  ++reloads_.failed;
  reloads_.last_succeeded = false;
  log_warning(fmt::format("the reload failed, and model {} stays: {}", active_.model_id, cause));
}

Loader::Load DeploymentManager::rollback() {
  if (!previous_) throw std::runtime_error("no reload has changed the model or the policy yet");
  return with_nothing_to_load([this, before = *previous_] {
    activate(before);
    log_change("rolled back");
  });
}

void DeploymentManager::activate(Deployment next) {
  mode_.configure(next.settings.policy.mode);
  const ModelRecord outgoing = active_.record;
  if (next.model_id != active_.model_id || next.settings.policy != active_.settings.policy) {
    previous_ = std::move(active_);
  }
  active_ = std::move(next);
  if (shadow_ && shadow()->model_id == active_.model_id) shadow_.reset();
  install();

  handover_warnings_.clear();
  note_barred_classes(outgoing);
}

void DeploymentManager::note_barred_classes(const ModelRecord& outgoing) {
  if (outgoing.id == active_.model_id) return;
  const std::vector<bool> barred = barred_classes(outgoing);
  for (std::size_t id = 0; id < barred.size(); ++id) {
    if (!barred[id]) continue;
    handover_warnings_.push_back(fmt::format(
        "flows that model {} called {} are left alone, since this policy cannot rely on that call",
        outgoing.id, names_.name(static_cast<ClassId>(id))));
  }
}

void DeploymentManager::log_change(std::string_view change) const {
  log_notice(fmt::format("{}: model {} ({}), mode {}", change, active_.model_id,
                         active_.model_source(), name_of(mode())));
  for (const std::string& warning : warnings()) log_warning(warning);
}

Loader::Load DeploymentManager::set_shadow(const std::optional<std::string>& model) {
  if (!model) {
    return with_nothing_to_load([this] {
      shadow_.reset();
      install();
      log_notice("no shadow");
    });
  }
  return [this, path = *model, names = names_]() mutable {
    Shadow next{std::make_shared<const Model>(read_model(path))};
    next.deployment = prepare_deployment({.model = path}, *next.model, names);
    return [this, next, names] {
      names_ = names;
      shadow_ = next;
      try {
        install();
      } catch (const std::system_error&) {  // no memory for its pool
        shadow_.reset();
        install();
        throw;
      }
      log_notice(
          fmt::format("shadow: model {} ({})", shadow()->model_id, shadow()->model_source()));
    };
  };
}

Loader::Load DeploymentManager::promote() {
  if (!shadow_) throw std::runtime_error("no shadow model; start one with 'flowsieve ctl shadow'");
  Settings settings = active_.settings;
  settings.model = shadow()->settings.model;
  return [this, settings, model = shadow_->model, names = names_]() mutable {
    const Deployment next = prepare_deployment(settings, *model, names);
    return [this, next, names] {
      names_ = names;
      activate(next);
      log_change("promoted");
    };
  };
}

bool DeploymentManager::suspend(const std::string& model_id, const std::string& name) {
  if (!suspensions_.add(model_id, name)) return false;
  install();
  return true;
}

void DeploymentManager::restore(const std::string& name) {
  if (!suspensions_.remove(active_.model_id, name))
    throw std::runtime_error(
        fmt::format("{} is not suspended in model {}", name, active_.model_id));
  install();
}

void DeploymentManager::install() {
  policy_ = active_.policy;
  for (const std::string& name : suspensions_.of(active_.model_id)) {
    const std::size_t id = index_of(names_.find(name).value_or(ClassId::kUnknown));
    if (id > 0 && id < policy_.treatments.size()) policy_.treatments[id] = {};
  }
  const ModelId model = add_model(active_.record);
  for (const ModelRecord& record : records_) policy_.barred.push_back(barred_classes(record));
  verdicts_->set_legend(class_list(), records_);
  Models models{active_.model_name()};
  if (shadow_) models.shadow = shadow()->model_name();
  {
    const std::scoped_lock lock(mutex_);
    models_ = std::move(models);
  }
  const Mode mode = mode_.get();
  install_({active_.classifier, model, policy_, mode,
            shadow_ ? std::optional(LastLooks::of(*shadow()->classifier)) : std::nullopt,
            verdicts_->memory()});
  mode_.confirm(mode);
}

ModelId DeploymentManager::add_model(const ModelRecord& record) {
  const ModelId number = name_table_.add(record.id, class_list());
  records_.resize(std::max(records_.size(), index_of(number) + 1));
  records_[index_of(number)] = record;
  return number;
}

std::vector<std::string> DeploymentManager::class_list() const {
  std::vector<std::string> classes;
  classes.reserve(names_.size());
  for (std::size_t id = 0; id < names_.size(); ++id)
    classes.push_back(names_.name(static_cast<ClassId>(id)));
  return classes;
}

std::vector<bool> DeploymentManager::barred_classes(const ModelRecord& record) const {
  const std::vector<std::string> suspended = suspensions_.of(record.id);
  std::vector<bool> barred(policy_.treatments.size());
  for (std::size_t id = 0; id < barred.size(); ++id) {
    const Action action = policy_.treatments[id].action;
    if (action == Action::kPass) continue;
    const std::string& name = names_.name(static_cast<ClassId>(id));
    barred[id] = std::ranges::count(suspended, name) > 0 ||
                 !active_.accepts_verdicts_of(record, name, action);
  }
  return barred;
}

}  // namespace flowsieve
