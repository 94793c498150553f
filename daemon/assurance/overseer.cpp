#include "daemon/assurance/overseer.h"

#include <utility>

#include "daemon/assurance/sample_text.h"

namespace flowsieve {
namespace {

constexpr std::chrono::milliseconds kSamplePause{4};
constexpr int kBatchesToCatchUp = 32;

Instant present_instant() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

}  // namespace

Overseer::Overseer(const Governor& governor, Dataplane& dataplane, Audience* takers,
                   std::function<void()> on_breach)
    : governor_(governor),
      dataplane_(dataplane),
      takers_(takers),
      on_breach_(std::move(on_breach)),
      one_in_(governor.active().settings.dataplane.sample_one_in) {}

void Overseer::hear(std::span<const FlowEvent> events, const Names& /*names*/) {
  const std::scoped_lock lock(mutex_);
  std::optional<DriftMeter>& drift = by_number_.at(active_)->drift;
  if (!drift) return;
  drift->age(present_instant());
  for (const FlowEvent& event : events) {
    const bool new_verdict = !event.end && !event.interim && !event.flow.recalled;
    if (new_verdict && event.flow.model == active_) drift->add(event.flow.verdict);
  }
}

std::shared_ptr<Overseer::Dossier> Overseer::dossier_of(const Deployment& deployment) const {
  if (dossiers_.contains(deployment.model_id)) return dossiers_.at(deployment.model_id);
  const ClassNames& names = governor_.class_names();
  auto dossier = std::make_shared<Dossier>();
  if (deployment.baseline) dossier->drift.emplace(*deployment.baseline, names);
  dossier->scorecard =
      std::make_shared<Scorecard>(deployment.model_id, deployment.certificate, names, one_in_);
  return dossier;
}

void Overseer::follow(const Plan& plan) {
  const Deployment* shadow = governor_.shadow();
  const std::uint64_t trials_lost =
      shadow != nullptr ? dataplane_.snapshot().total().counters.trials_lost : 0;

  const std::scoped_lock lock(mutex_);
  decltype(dossiers_) kept;
  const auto& previous = governor_.previous();
  for (const Deployment* model : {&governor_.active(), shadow, previous ? &*previous : nullptr}) {
    if (model != nullptr) kept.emplace(model->model_id, dossier_of(*model));
  }
  dossiers_ = std::move(kept);
  std::erase_if(by_number_, [&](const auto& row) { return row.second.use_count() == 1; });
  active_ = plan.model;
  by_number_[active_] = dossiers_.at(governor_.active().model_id);

  if (shadow == nullptr) {
    contest_.reset();
  } else if (!contest_ || contest_->active != active_ ||
             contest_->candidate != shadow->classifier) {
    contest_ = std::make_shared<Contest>(active_, shadow->classifier,
                                         dossiers_.at(shadow->model_id)->scorecard, trials_lost);
  }
  if ((one_in_ > 0 || contest_) && !thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Overseer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "overseer");
  for (;;) {
    const bool stopping = stop.stop_requested();
    if (take_batch(true) && !feedback_waits_) continue;
    if (stopping) return;
    std::this_thread::sleep_for(kSamplePause);
  }
}

bool Overseer::take_batch(bool with_trials) {
  const std::scoped_lock lock(batch_mutex_);
  const bool taken = takers_ != nullptr && takers_->listening();
  const bool more = dataplane_.take_samples(batch_, {.packets = taken, .trials = with_trials});
  copying_packets_ = taken;
  if (!batch_.samples.empty() || !batch_.trials.empty()) examine(batch_);
  // Only now does the ledger expect the feedback that these will bring.
  if (taken) tell_of_samples(batch_, *takers_);
  return more;
}

std::optional<ClassId> Overseer::Contest::call(const ShadowTrial& trial) const {
  if (trial.model != active || trial.window != candidate->window()) return std::nullopt;
  return judge(trial.observation, *candidate).class_id;
}

// The candidate runs outside the lock, since it may be slow.
void Overseer::examine(const SampleBatch& batch) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Contest> contest = contest_;
  lock.unlock();
  std::vector<Calls> calls(batch.samples.size());
  if (contest) {
    for (const ShadowTrial& trial : batch.trials) {
      if (const auto called = contest->call(trial))
        ++(called == trial.called ? contest->agreed : contest->differed);
    }
    for (std::size_t at = 0; at < calls.size(); ++at) {
      const std::optional<ShadowTrial>& trial = batch.samples[at].trial;
      if (const auto called = trial ? contest->call(*trial) : std::nullopt)
        calls[at].back() = {contest->scorecard, *called};
    }
  }

  lock.lock();
  ledger_.age(present_instant());
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const Sample& sample = batch.samples[at];
    const Flow& flow = sample.flow;
    if (sample.kind == SampleKind::kPacket && flow.packets() == 1) ledger_.begin(flow);
    if (sample.kind != SampleKind::kVerdict) continue;
    if (flow.verdict.judged() && by_number_.contains(flow.model))
      calls[at].front() = {by_number_.at(flow.model)->scorecard, flow.verdict.class_id};
    ledger_.judge(flow, std::move(calls[at]));
  }
  look_for_breaches();
}

std::size_t Overseer::take_feedback(std::vector<Feedback> reports) {
  // A quick reporter may have heard of a flow that the ledger has yet to.
  feedback_waits_ = true;
  for (int batch = 0; batch < kBatchesToCatchUp && take_batch(false);) ++batch;
  feedback_waits_ = false;

  const std::scoped_lock lock(mutex_);
  std::size_t accepted = 0;
  for (Feedback& report : reports)
    accepted += ledger_.label(report.community_id, report.flow_id, std::move(report.truth));
  reports_accepted_ += accepted;
  reports_ignored_ += reports.size() - accepted;
  look_for_breaches();
  return accepted;
}

void Overseer::look_for_breaches() {
  const std::size_t known = breaches_.size();
  for (const auto& [model, dossier] : dossiers_)
    dossier->scorecard->find_breaches(ledger_.pending_flows(), breaches_);
  if (breaches_.size() > known) on_breach_();
}

std::vector<Breach> Overseer::take_breaches() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(breaches_, {});
}

void Overseer::forget(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  by_number_.at(active_)->scorecard->forget(name);
}

ModelAudit Overseer::audit_of(const std::string& model) const {
  ModelAudit audit = dossiers_.at(model)->scorecard->report();
  audit.suspended = governor_.suspensions().of(model);
  return audit;
}

AssuranceReport Overseer::report(const WorkerCounters& counters) const {
  const std::scoped_lock lock(mutex_);
  AssuranceReport report{.classes = governor_.active().classes,
                         .one_in = one_in_,
                         .takers = copying_packets_,
                         .samples_lost_by_workers = counters.samples_lost,
                         .reports_accepted = reports_accepted_,
                         .reports_ignored = reports_ignored_,
                         .audit = audit_of(governor_.active().model_id)};
  if (const auto& drift = by_number_.at(active_)->drift) report.drift = drift->measure();
  if (const Deployment* shadow = governor_.shadow()) {
    report.shadow = {shadow->model_id,
                     shadow->model_source(),
                     contest_->agreed,
                     contest_->differed,
                     counters.trials_lost - contest_->trials_lost_before,
                     audit_of(shadow->model_id)};
  }
  return report;
}

}  // namespace flowsieve
