#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/dataplane/options.h"
#include "daemon/deployment/deployment.h"
#include "daemon/deployment/loader.h"
#include "daemon/deployment/saved_state.h"
#include "daemon/deployment/verdict_file.h"
#include "daemon/export/name_table.h"

namespace flowsieve {

// Holds the active deployment, the one before it and the shadow, and makes the workers' plan from
// them, the mode and the suspensions. A change that returns a Load must run through the Loader, so
// that no other comes between its steps. One that fails throws, and changes nothing. For the
// control thread, except where it says otherwise.
class DeploymentManager {
 public:
  struct Models {
    ModelName active;
    std::optional<ModelName> shadow;
  };

  struct Reloads {
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    bool last_succeeded = true;
  };

  explicit DeploymentManager(Flags flags);

  // From now on, `install` gets each plan, the present one first.
  void connect(std::function<void(Plan)> install);

  // With a model, the policy stays. Without one, the configuration and its model are read again.
  Loader::Load reload(const std::optional<std::string>& model);
  void note_failed_reload(const std::string& cause);

  // Swaps the present model and policy with those before the last reload that changed either.
  Loader::Load rollback();

  // Starts a candidate that acts on nothing or, without a model, stops it.
  Loader::Load set_shadow(const std::optional<std::string>& model);

  // Makes the candidate the active model, without reading its file again.
  Loader::Load promote();

  // Gives the workers a plan with the present mode.
  void install();

  // Keeps the class's action off whenever that model is in force. Says whether it was on till now.
  bool suspend(const std::string& model_id, const std::string& name);
  void restore(const std::string& name);

  // These are for any thread.
  ModeSetting& mode_setting() { return mode_; }
  Mode mode() const { return mode_.get(); }
  Models models() const;
  bool enforcing() const { return mode() == Mode::kEnforce && attachment_ == Attachment::kBridge; }
  std::optional<std::string> mode_warning() const;

  // After `connect`.
  VerdictFile& verdicts() { return *verdicts_; }

  std::vector<std::string> warnings() const;
  const Deployment& active() const { return active_; }
  const std::optional<Deployment>& previous() const { return previous_; }
  const Deployment* shadow() const { return shadow_ ? &shadow_->deployment : nullptr; }
  const Suspensions& suspensions() const { return suspensions_; }
  const Policy& policy() const { return policy_; }  // without the suspended actions
  const ClassNames& class_names() const { return names_; }
  const SharedNameTable& name_table() const { return name_table_; }
  const Reloads& reloads() const { return reloads_; }

 private:
  struct Shadow {
    std::shared_ptr<const Model> model;
    Deployment deployment;  // with no policy
  };

  void activate(Deployment next);
  void log_change(std::string_view change) const;
  void note_barred_classes(const ModelRecord& outgoing);
  ModelId add_model(const ModelRecord& record);
  std::vector<std::string> class_list() const;
  std::vector<bool> barred_classes(const ModelRecord& record) const;

  Flags flags_;
  ClassNames names_;
  Deployment active_;
  const Attachment attachment_ = active_.settings.dataplane.attachment;
  std::vector<ModelRecord> records_;  // by number
  std::optional<VerdictFile> verdicts_;
  std::vector<std::string> handover_warnings_;  // of the last change of model
  SharedNameTable name_table_{active_.settings.service.probe};
  Suspensions suspensions_{active_.settings.service.state_file("suspended.json")};
  Policy policy_;
  std::optional<Shadow> shadow_;
  std::optional<Deployment> previous_;
  ModeSetting mode_{active_.settings.service.state_file("mode.json"), active_.settings.policy.mode};
  mutable std::mutex mutex_;
  Models models_;  // under the mutex
  std::function<void(Plan)> install_;
  Reloads reloads_;
};

}  // namespace flowsieve
