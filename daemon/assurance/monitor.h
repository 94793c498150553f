#pragma once

#include <map>
#include <mutex>
#include <thread>

#include <nlohmann/json_fwd.hpp>

#include "daemon/assurance/sampled_flows.h"
#include "daemon/deployment/manager.h"
#include "daemon/export/publisher.h"
#include "models/statistics/drift.h"

namespace flowsieve {

struct Feedback {
  std::string community_id;
  std::optional<std::uint64_t> flow_id;
  std::string true_class;
};

struct ShadowReport {
  ModelName model;
  std::uint64_t agreed = 0;
  std::uint64_t differed = 0;
  std::uint64_t skipped = 0;
  ModelAudit audit;
};

struct MonitorReport {
  std::optional<Drift> drift;            // none for a model without a baseline
  std::uint64_t sample_subscribers = 0;  // once the workers copy packets for them
  std::uint64_t feedback_accepted = 0;
  std::uint64_t feedback_ignored = 0;
  ModelAudit audit;
  std::optional<ShadowReport> shadow;
};

// Measures the models in service, and suspends a class whose limit is found broken. Drift comes
// from the publisher's thread, samples and the shadow's trials from a thread of its own, and
// feedback from the control thread.
class ModelMonitor final : public EventListener {
 public:
  using Announce = std::function<void(std::string event)>;

  // `control_io` is the control thread's. The samples go to `audit_socket`, which may be null.
  ModelMonitor(boost::asio::io_context& control_io, DeploymentManager& deployments,
               Dataplane& dataplane, Broadcaster* audit_socket, Announce announce);

  void on_events(std::span<const FlowEvent> events, const NameTable& names) override;

  // The rest is for the control thread.

  // To be called before the workers get each plan.
  void on_plan(const Plan& plan);

  // Says how many reports were about sampled flows that had no label yet. `known` has the classes
  // that the labeller can tell, by `loose_name`, unless it can tell all.
  std::size_t take_feedback(std::vector<Feedback> reports, const std::optional<ClassSet>& known);

  // Of the active model.
  NeededClasses needed_classes(const ClassSet& known) const;

  // Ends the suspension of a class in the active model, and starts its rates afresh.
  void restore(const std::string& name);

  MonitorReport report(const WorkerCounters& counters) const;

  // Passes on what the workers have left, once they have stopped.
  void finish() { thread_ = {}; }

 private:
  // It is kept while the model is active, in the shadow, or one rollback away.
  struct ModelStatistics {
    std::optional<DriftMeter> drift;
    std::shared_ptr<AuditedRates> rates;
  };

  // The comparison of one candidate with one active model.
  struct ShadowComparison {
    ModelId active;
    std::shared_ptr<const Classifier> candidate;
    std::shared_ptr<AuditedRates> rates;
    std::uint64_t trials_lost_before;
    std::atomic<std::uint64_t> agreed = 0;
    std::atomic<std::uint64_t> differed = 0;
    SampledFlows sampled;  // its own, since its verdicts may come later; under `mutex_`

    // Nothing for a trial that is left over from an earlier comparison.
    std::optional<Verdict> verdict_on(const ShadowTrial& trial) const;
    void compare(const ShadowTrial& trial);
    Prediction predict(const ShadowTrial& trial) const;
  };

  std::shared_ptr<ModelStatistics> statistics_of(const Deployment& deployment) const;
  ModelAudit audit_of(const std::string& model) const;
  void run(const std::stop_token& stop);
  bool take_batch(bool with_trials);  // says whether more is waiting
  void examine(const SampleBatch& batch);
  Prediction prediction_of(const Flow& flow) const;
  void look_for_breaches();
  void suspend_broken_classes();
  void announce(std::string_view type, const std::string& model, const std::string& name,
                const nlohmann::json& details) const;

  boost::asio::io_context& control_io_;
  DeploymentManager& deployments_;
  Dataplane& dataplane_;
  Broadcaster* audit_socket_;
  const Announce announce_;
  const std::uint32_t one_in_;
  std::atomic<bool> copying_packets_ = false;
  std::shared_ptr<const ClassSet> known_;  // the last one given, so that labels share one copy

  std::mutex batch_mutex_;  // locked before `mutex_`
  SampleBatch batch_;
  std::atomic<bool> feedback_waits_ = false;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ModelStatistics>> by_id_;
  std::map<ModelId, std::shared_ptr<ModelStatistics>> by_number_;  // those that have given verdicts
  ModelId active_{};
  std::shared_ptr<ShadowComparison> comparison_;
  SampledFlows sampled_;
  std::vector<Breach> breaches_;
  std::uint64_t feedback_accepted_ = 0;
  std::uint64_t feedback_ignored_ = 0;

  std::jthread thread_;  // from the first time that there is work for it
};

}  // namespace flowsieve
