#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "daemon/assurance/ledger.h"
#include "daemon/deployment/governor.h"
#include "daemon/export/publisher.h"

namespace flowsieve {

struct Feedback {
  std::string community_id;
  std::optional<std::uint64_t> flow_id;
  TrueClass truth;
};

// Gathers the evidence on the models in service: drift from the publisher's events, samples and the
// shadow's trials on a thread of its own, and feedback from the control thread. It acts on nothing.
class Overseer final : public EventListener {
 public:
  // `takers` may be null. `on_breach` is called by any thread, and must not wait.
  Overseer(const Governor& governor, Dataplane& dataplane, Audience* takers,
           std::function<void()> on_breach);

  void hear(std::span<const FlowEvent> events, const Names& names) override;

  // The rest is for the control thread. This comes before the workers get each plan.
  void follow(const Plan& plan);

  // Says how many were about sampled flows that had no label yet.
  std::size_t take_feedback(std::vector<Feedback> reports);

  std::vector<Breach> take_breaches();

  // Starts the active model's rates for the class afresh.
  void forget(std::string_view name);

  AssuranceReport report(const WorkerCounters& counters) const;

  // Passes on what the workers have left, once they have stopped.
  void finish() { thread_ = {}; }

 private:
  // It is kept while the model is active, in the shadow, or one rollback away.
  struct Dossier {
    std::optional<DriftMeter> drift;
    std::shared_ptr<Scorecard> scorecard;
  };

  // The comparison of one candidate with one active model.
  struct Contest {
    ModelId active;
    std::shared_ptr<const Classifier> candidate;
    std::shared_ptr<Scorecard> scorecard;
    std::uint64_t trials_lost_before;
    std::atomic<std::uint64_t> agreed = 0;
    std::atomic<std::uint64_t> differed = 0;

    // Nothing for a trial that is left over from an earlier contest.
    std::optional<ClassId> call(const ShadowTrial& trial) const;
  };

  std::shared_ptr<Dossier> dossier_of(const Deployment& deployment) const;
  ModelAudit audit_of(const std::string& model) const;
  void run(const std::stop_token& stop);
  bool take_batch(bool with_trials);  // says whether more is waiting
  void examine(const SampleBatch& batch);
  void look_for_breaches();

  const Governor& governor_;
  Dataplane& dataplane_;
  Audience* takers_;
  const std::function<void()> on_breach_;
  const std::uint32_t one_in_;
  std::atomic<bool> copying_packets_ = false;

  std::mutex batch_mutex_;  // taken before the other
  SampleBatch batch_;
  std::atomic<bool> feedback_waits_ = false;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Dossier>> dossiers_;  // by the model's id
  std::map<ModelId, std::shared_ptr<Dossier>> by_number_;     // those that have given verdicts
  ModelId active_{};
  std::shared_ptr<Contest> contest_;
  Ledger ledger_;
  std::vector<Breach> breaches_;
  std::uint64_t reports_accepted_ = 0;
  std::uint64_t reports_ignored_ = 0;

  std::jthread thread_;  // from the first time that there is work for it
};

}  // namespace flowsieve
