#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "daemon/control/deployment.h"
#include "daemon/dataplane/plan.h"
#include "daemon/telemetry/catalog.h"

namespace flowsieve {

// Decides which model, policy and mode are in force. A change that fails throws, and changes
// nothing. For the control thread.
class Governor {
 public:
  explicit Governor(Flags flags);

  // From now on, `install` gets each plan, the present one first.
  void govern(std::function<void(Plan)> install);

  // With a model, the policy stays. Without one, the configuration and its model are read again.
  // Returns warnings.
  std::vector<std::string> reload(const std::optional<std::string>& model);

  // Swaps the present model and policy with those before the last reload that changed either.
  void rollback();

  void set_mode(Mode mode);

  const Deployment& active() const { return active_; }
  const std::optional<Deployment>& previous() const { return previous_; }
  Mode mode() const { return mode_; }
  const ClassNames& class_names() const { return names_; }
  const Catalog& catalog() const { return catalog_; }
  std::uint64_t reloads() const { return reloads_; }
  std::uint64_t failed_reloads() const { return failed_reloads_; }
  bool last_reload_succeeded() const { return last_reload_succeeded_; }

 private:
  Deployment prepare(const std::optional<std::string>& model);
  void activate(Deployment next);
  void install();

  Flags flags_;
  ClassNames names_;
  Catalog catalog_;
  Deployment active_;
  std::optional<Deployment> previous_;
  Mode mode_;
  std::function<void(Plan)> install_;
  std::uint64_t reloads_ = 0;
  std::uint64_t failed_reloads_ = 0;
  bool last_reload_succeeded_ = true;
};

}  // namespace flowsieve
