#include "daemon/deployment/suspensions.h"

#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/deployment/state_file.h"
#include "daemon/journal/journal.h"

namespace flowsieve {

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
