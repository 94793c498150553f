#include "daemon/deployment/saved_state.h"

#include <filesystem>
#include <fstream>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/journal/journal.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

bool replace_file(const std::string& path, const std::string& text) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());  // which a crash, or another user, may have left
  std::ofstream out(draft);
  out << text << '\n';
  out.close();
  return out && std::rename(draft.c_str(), path.c_str()) == 0;
}

bool remove_file(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 || std::remove(path.c_str()) == 0;
}

// Replaces the file in one step, or removes it if there is no `text`. Returns a warning if it
// fails.
std::optional<std::string> save_state(const std::string& path,
                                      const std::optional<std::string>& text) {
  if (path.empty() || (text ? replace_file(path, *text) : remove_file(path))) return std::nullopt;
  return fmt::format("cannot write {}: {}; a restart would not know of this change", path,
                     error_text(errno));
}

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

// If the mode has changed again since that plan was made, a bypass must stay on.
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

void ModeSetting::sync() const {
  if (file_.empty()) return;
  const std::string folder = std::filesystem::path(file_).replace_filename(".");
  for (const std::string& name : {file_, folder}) {
    const Descriptor file(open(name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file.get() >= 0) fsync(file.get());
  }
}

// A link must come up even after a crash has torn the file. The audit will find the breach again.
Suspensions::Suspensions(std::string file) : file_(std::move(file)) {
  std::ifstream in(file_);
  if (!in) return;
  try {
    nlohmann::json::parse(in).at("suspended").get_to(by_model_);
  } catch (const nlohmann::json::exception& fault) {
    log_warning(fmt::format("{}: damaged, so no class starts suspended: {}", file_, fault.what()));
  }
}

bool Suspensions::add(const std::string& model, const std::string& name) {
  const bool added = by_model_[model].insert(name).second;
  if (added) save();
  return added;
}

bool Suspensions::remove(const std::string& model, const std::string& name) {
  const auto names = by_model_.find(model);
  if (names == by_model_.end() || names->second.erase(name) == 0) return false;
  if (names->second.empty()) by_model_.erase(names);
  save();
  return true;
}

std::vector<std::string> Suspensions::of(const std::string& model) const {
  const auto names = by_model_.find(model);
  if (names == by_model_.end()) return {};
  return {names->second.begin(), names->second.end()};
}

void Suspensions::save() const {
  const nlohmann::json state{{"format", 1}, {"suspended", by_model_}};
  if (const auto warning = save_state(file_, state.dump())) log_warning(*warning);
}

}  // namespace flowsieve
