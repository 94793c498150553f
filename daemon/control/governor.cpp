#include "daemon/control/governor.h"

#include <fmt/core.h>

#include "daemon/telemetry/journal.h"

namespace flowsieve {

Governor::Governor(Flags flags)
    : flags_(std::move(flags)),
      active_(prepare_deployment(read_settings(flags_), names_)),
      mode_(active_.settings.policy.mode) {
  for (const std::string& warning : active_.warnings) log_warning(warning);
}

void Governor::govern(std::function<void(Plan)> install) {
  install_ = std::move(install);
  this->install();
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
  for (const std::string& warning : active_.warnings) log_warning(warning);
  return active_.warnings;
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
  install();
}

void Governor::set_mode(Mode mode) {
  mode_ = mode;
  install();
  log_notice(fmt::format("mode {}", name_of(mode)));
}

void Governor::install() {
  std::vector<std::string> classes;
  classes.reserve(names_.size());
  for (std::size_t id = 0; id < names_.size(); ++id) {
    classes.push_back(names_.name(static_cast<ClassId>(id)));
  }
  install_({active_.classifier, catalog_.add(active_.model_id, std::move(classes)), active_.policy,
            mode_});
}

}  // namespace flowsieve
