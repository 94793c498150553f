#include "daemon/control/governor.h"

#include <fmt/core.h>

#include "daemon/telemetry/journal.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

// A candidate sees each flow at the active model's verdict, so its own window must be full by then.
bool fills_first(WindowSpec candidate, WindowSpec active) {
  return candidate.length <= active.length &&
         (candidate.kind == active.kind || candidate.kind == WindowKind::kPackets);
}

}  // namespace

Governor::Governor(Flags flags)
    : flags_(std::move(flags)),
      active_(prepare_deployment(read_settings(flags_), names_)),
      mode_(active_.settings.policy.mode) {
  for (const std::string& warning : warnings()) log_warning(warning);
}

void Governor::govern(std::function<void(Plan)> install) {
  install_ = std::move(install);
  this->install();
}

std::vector<std::string> Governor::warnings() const {
  std::vector<std::string> all = active_.warnings;
  for (const std::string& name : suspensions_.of(active_.model_id)) {
    all.push_back(
        fmt::format("{0} is suspended, since the audit found its limit broken; 'flowsieve ctl "
                    "restore {0}' ends that",
                    name));
  }
  return all;
}

Deployment Governor::prepare(const std::optional<std::string>& model) {
  const Settings& running = active_.settings;
  Settings settings = model ? running : read_settings(flags_);
  if (model) settings.model = *model;
  const bool needs_restart =
      settings.dataplane != running.dataplane || settings.outlets != running.outlets;
  settings.dataplane = running.dataplane;
  settings.outlets = running.outlets;

  Deployment deployment = prepare_deployment(std::move(settings), names_);
  if (needs_restart) {
    deployment.warnings.push_back(
        flags_.config + R"(: changes outside of "model" and "policy" wait for a restart)");
  }
  return deployment;
}

std::vector<std::string> Governor::reload(const std::optional<std::string>& model) {
  try {
    activate(prepare(model));
  } catch (const std::exception& failure) {
    ++failed_reloads_;
    last_reload_succeeded_ = false;
    log_warning(
        fmt::format("the reload failed, and model {} stays: {}", active_.model_id, failure.what()));
    throw;
  }
  ++reloads_;
  last_reload_succeeded_ = true;
  log_notice(fmt::format("reloaded: model {} ({}), mode {}", active_.model_id,
                         active_.model_source(), name_of(mode_)));
  for (const std::string& warning : warnings()) log_warning(warning);
  return warnings();
}

void Governor::rollback() {
  if (!previous_) throw std::runtime_error("no reload has changed the model or the policy yet");
  activate(*previous_);
  log_notice(fmt::format("rolled back: model {} ({}), mode {}", active_.model_id,
                         active_.model_source(), name_of(mode_)));
}

// A mode that the operator set by hand outlasts any reload that leaves the file's mode alone.
void Governor::activate(Deployment next) {
  const PolicySettings& before = active_.settings.policy;
  if (next.settings.policy.mode != before.mode) mode_ = next.settings.policy.mode;
  if (next.model_id != active_.model_id || next.settings.policy != before) {
    previous_ = std::move(active_);
  }
  active_ = std::move(next);
  review_shadow();
  install();
}

void Governor::set_mode(Mode mode) {
  mode_ = mode;
  install();
  log_notice(fmt::format("mode {}", name_of(mode)));
}

void Governor::set_shadow(const std::optional<std::string>& model) {
  if (model) {
    Shadow next{read_model(*model)};
    if (!fills_first(next.model.window, active_.classifier->window())) {
      throw std::runtime_error(fmt::format(
          "{}: its window is not full at the active model's verdict; train it with --window {} "
          "--packets {}, or reload it without a trial",
          *model, name_of(active_.classifier->window().kind), active_.classifier->window().length));
    }
    next.deployment = prepare_deployment({.model = *model}, next.model, names_);
    shadow_ = std::move(next);
  } else {
    shadow_.reset();
  }
  install();
  log_notice(model ? fmt::format("shadow: model {} ({})", shadow()->model_id, *model)
                   : "no shadow");
}

void Governor::review_shadow() {
  if (!shadow_) return;
  if (shadow()->model_id == active_.model_id) return shadow_.reset();
  if (fills_first(shadow_->model.window, active_.classifier->window())) return;
  log_warning("the shadow model is stopped: its window is not full at the new model's verdict");
  shadow_.reset();
}

std::vector<std::string> Governor::promote() {
  if (!shadow_) throw std::runtime_error("no shadow model; start one with 'flowsieve ctl shadow'");
  Settings settings = active_.settings;
  settings.model = shadow()->settings.model;
  activate(prepare_deployment(std::move(settings), shadow_->model, names_));
  log_notice(fmt::format("promoted: model {} ({})", active_.model_id, active_.model_source()));
  return warnings();
}

bool Governor::suspend(const std::string& model_id, const std::string& name) {
  if (!suspensions_.add(model_id, name)) return false;
  install();
  return true;
}

void Governor::restore(const std::string& name) {
  if (!suspensions_.remove(active_.model_id, name))
    throw std::runtime_error(
        fmt::format("{} is not suspended in model {}", name, active_.model_id));
  install();
}

void Governor::install() {
  policy_ = active_.policy;
  for (const std::string& name : suspensions_.of(active_.model_id)) {
    const std::size_t id = index_of(names_.find(name).value_or(ClassId::kUnknown));
    if (id > 0 && id < policy_.treatments.size()) policy_.treatments[id] = {};
  }
  std::vector<std::string> classes;
  classes.reserve(names_.size());
  for (std::size_t id = 0; id < names_.size(); ++id) {
    classes.push_back(names_.name(static_cast<ClassId>(id)));
  }
  install_({active_.classifier, catalog_.add(active_.model_id, std::move(classes)), policy_, mode_,
            shadow_ ? std::optional(shadow_->model.window) : std::nullopt});
}

}  // namespace flowsieve
