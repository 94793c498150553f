#include "daemon/deployment/mode_setting.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/deployment/state_file.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

std::optional<Mode> read_held_mode(const std::string& file) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(file, error);
  if (status.type() == std::filesystem::file_type::not_found) return std::nullopt;
  if (error) {
    log_warning(fmt::format("{}: {}, so a bypass that was saved there is not known", file,
                            error.message()));
    return std::nullopt;
  }
  if (std::filesystem::is_regular_file(status)) {
    auto saved = nlohmann::json::parse(std::ifstream(file), nullptr, false);
    for (const Mode mode : {Mode::kObserve, Mode::kBypass}) {
      if (saved.is_object() && saved["mode"] == std::string(name_of(mode))) return mode;
    }
  }
  log_warning(file + ": damaged or unreadable, so it is taken for a bypass");
  return Mode::kBypass;
}

}  // namespace

ModeSetting::ModeSetting(std::string file, Mode configured)
    : file_(std::move(file)),
      configured_(configured),
      latest_(configured),
      held_(read_held_mode(file_)) {}

void ModeSetting::connect(std::function<void(bool)> bypass) {
  const std::scoped_lock lock(mutex_);
  bypass_ = std::move(bypass);
}

// A held observe does not keep the configuration from going further, to bypass.
Mode ModeSetting::in_force() const {
  return latest_ == Mode::kBypass ? latest_ : held_.value_or(latest_);
}

Mode ModeSetting::get() const {
  const std::scoped_lock lock(mutex_);
  return in_force();
}

std::optional<std::string> ModeSetting::warning() const {
  const std::scoped_lock lock(mutex_);
  if (held_ != in_force()) return std::nullopt;
  return fmt::format(
      "mode {} was set by hand and stays in force, so no policy is applied; 'flowsieve ctl mode "
      "{}' lifts it",
      name_of(in_force()), name_of(configured_ == Mode::kBypass ? Mode::kObserve : configured_));
}

void ModeSetting::set(Mode mode) {
  const std::scoped_lock lock(mutex_);
  if (mode == Mode::kBypass) bypass_(true);
  if (mode == Mode::kBypass || (mode == Mode::kObserve && configured_ == Mode::kEnforce)) {
    held_ = mode;
  } else {
    held_.reset();
    latest_ = mode;
  }
}

void ModeSetting::configure(Mode mode) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(configured_, mode) != mode) latest_ = mode;
}

// A plan that was overtaken by another choice must not end the override.
void ModeSetting::confirm(Mode installed) {
  const std::scoped_lock lock(mutex_);
  if (installed == in_force()) bypass_(installed == Mode::kBypass);
}

std::optional<std::string> ModeSetting::save() const {
  std::unique_lock lock(mutex_);
  std::optional<std::string> text;
  if (held_) text = nlohmann::json{{"format", 1}, {"mode", name_of(*held_)}}.dump();
  lock.unlock();
  return save_state(file_, text);
}

}  // namespace flowsieve
