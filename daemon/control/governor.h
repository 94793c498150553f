#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "daemon/assurance/suspensions.h"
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

  // Starts a candidate that acts on nothing or, without a model, stops it.
  void set_shadow(const std::optional<std::string>& model);

  // A reload of the candidate, as it was when it was read.
  std::vector<std::string> promote();

  // Keeps the class's action off whenever that model is in force. Says whether that is news.
  bool suspend(const std::string& model_id, const std::string& name);
  void restore(const std::string& name);

  const Deployment& active() const { return active_; }
  const std::optional<Deployment>& previous() const { return previous_; }
  const Deployment* shadow() const { return shadow_ ? &shadow_->deployment : nullptr; }
  const Suspensions& suspensions() const { return suspensions_; }
  const Policy& policy() const { return policy_; }  // without the suspended actions
  Mode mode() const { return mode_; }
  const ClassNames& class_names() const { return names_; }
  const Catalog& catalog() const { return catalog_; }
  std::uint64_t reloads() const { return reloads_; }
  std::uint64_t failed_reloads() const { return failed_reloads_; }
  bool last_reload_succeeded() const { return last_reload_succeeded_; }

 private:
  struct Shadow {
    Model model;
    Deployment deployment;  // with no policy
  };

  std::vector<std::string> warnings() const;
  Deployment prepare(const std::optional<std::string>& model);
  void activate(Deployment next);
  void review_shadow();
  void install();

  Flags flags_;
  ClassNames names_;
  Deployment active_;
  Catalog catalog_{active_.settings.outlets.probe};
  Suspensions suspensions_{active_.settings.outlets.state_file("suspended.json")};
  Policy policy_;
  std::optional<Shadow> shadow_;
  std::optional<Deployment> previous_;
  Mode mode_;
  std::function<void(Plan)> install_;
  std::uint64_t reloads_ = 0;
  std::uint64_t failed_reloads_ = 0;
  bool last_reload_succeeded_ = true;
};

}  // namespace flowsieve
