#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/dataplane/options.h"
#include "daemon/deployment/deployment.h"
#include "daemon/deployment/mode_setting.h"
#include "daemon/deployment/suspensions.h"
#include "daemon/deployment/verdict_file.h"
#include "daemon/export/catalog.h"

namespace flowsieve {

struct ModelName {
  std::string id;
  std::string source;
};

// Decides which model, policy and mode are in force. A change that fails throws, and changes
// nothing. For the control thread, except where it says otherwise.
class Governor {
 public:
  // The slow part of a change, for any thread, and the step that it returns for the control thread.
  // No other such change may come between asking for it and that step.
  using Load = std::function<std::function<void()>()>;

  struct Models {
    ModelName active;
    std::optional<ModelName> shadow;
  };

  explicit Governor(Flags flags);

  // From now on, `install` gets each plan, the present one first.
  void govern(std::function<void(Plan)> install);

  // With a model, the policy stays. Without one, the configuration and its model are read again.
  Load reload(const std::optional<std::string>& model);
  void note_failed_reload(const std::string& cause);

  // Swaps the present model and policy with those before the last reload that changed either.
  Load rollback();

  // Starts a candidate that acts on nothing or, without a model, stops it.
  Load set_shadow(const std::optional<std::string>& model);

  // A reload of the candidate, as it was when it was read.
  Load promote();

  // Gives the workers a plan with the present mode.
  void install();

  // Keeps the class's action off whenever that model is in force. Says whether that is news.
  bool suspend(const std::string& model_id, const std::string& name);
  void restore(const std::string& name);

  // These are for any thread.
  ModeSetting& mode_setting() { return mode_; }
  Mode mode() const { return mode_.get(); }
  Models models() const;
  bool enforcing() const { return mode() == Mode::kEnforce && attachment_ == Attachment::kBridge; }
  std::optional<std::string> mode_warning() const;

  // After `govern`.
  VerdictFile& verdicts() { return *verdicts_; }

  std::vector<std::string> warnings() const;
  const Deployment& active() const { return active_; }
  const std::optional<Deployment>& previous() const { return previous_; }
  const Deployment* shadow() const { return shadow_ ? &shadow_->deployment : nullptr; }
  const Suspensions& suspensions() const { return suspensions_; }
  const Policy& policy() const { return policy_; }  // without the suspended actions
  const ClassNames& class_names() const { return names_; }
  const Catalog& catalog() const { return catalog_; }
  std::uint64_t reloads() const { return reloads_; }
  std::uint64_t failed_reloads() const { return failed_reloads_; }
  bool last_reload_succeeded() const { return last_reload_succeeded_; }

 private:
  struct Shadow {
    std::shared_ptr<const Model> model;
    Deployment deployment;  // with no policy
  };

  void activate(Deployment next);
  void announce(std::string_view change) const;
  void review_shadow();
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
  Catalog catalog_{active_.settings.outlets.probe};
  Suspensions suspensions_{active_.settings.outlets.state_file("suspended.json")};
  Policy policy_;
  std::optional<Shadow> shadow_;
  std::optional<Deployment> previous_;
  ModeSetting mode_{active_.settings.outlets.state_file("mode.json"), active_.settings.policy.mode};
  mutable std::mutex mutex_;
  Models models_;  // under the mutex
  std::function<void(Plan)> install_;
  std::uint64_t reloads_ = 0;
  std::uint64_t failed_reloads_ = 0;
  bool last_reload_succeeded_ = true;
};

}  // namespace flowsieve
