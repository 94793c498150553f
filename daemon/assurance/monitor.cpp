#include "daemon/assurance/monitor.h"

#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/journal/journal.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

constexpr std::chrono::milliseconds kSamplePause{4};
constexpr int kBatchesToCatchUp = 32;

Instant present_instant() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

}  // namespace

ModelMonitor::ModelMonitor(boost::asio::io_context& control_io, DeploymentManager& deployments,
                           Dataplane& dataplane, Broadcaster* audit_socket, Announce announce)
    : control_io_(control_io),
      deployments_(deployments),
      dataplane_(dataplane),
      audit_socket_(audit_socket),
      announce_(std::move(announce)),
      one_in_(deployments.active().settings.dataplane.sample_one_in) {}

void ModelMonitor::on_events(std::span<const FlowEvent> events, const NameTable& /*names*/) {
  const std::scoped_lock lock(mutex_);
  std::optional<DriftMeter>& drift = by_number_.at(active_)->drift;
  if (!drift) return;
  drift->age(present_instant());
  for (const FlowEvent& event : events) {
    const bool new_verdict = !event.end && !event.interim && !event.flow.recalled;
    if (new_verdict && event.flow.model == active_) drift->add(event.flow.verdict);
  }
}

std::shared_ptr<ModelMonitor::ModelStatistics> ModelMonitor::statistics_of(
    const Deployment& deployment) const {
  if (by_id_.contains(deployment.model_id)) return by_id_.at(deployment.model_id);
  const ClassNames& names = deployments_.class_names();
  auto statistics = std::make_shared<ModelStatistics>();
  if (deployment.baseline) statistics->drift.emplace(*deployment.baseline, names);
  statistics->rates = std::make_shared<AuditedRates>(deployment.model_id, deployment.certificate,
                                                     names, one_in_, deployment.classes);
  return statistics;
}

void ModelMonitor::on_plan(const Plan& plan) {
  const Deployment* shadow = deployments_.shadow();
  const std::uint64_t trials_lost =
      shadow != nullptr ? dataplane_.snapshot().total().counters.trials_lost : 0;

  const std::scoped_lock lock(mutex_);
  decltype(by_id_) kept;
  const auto& previous = deployments_.previous();
  for (const Deployment* model :
       {&deployments_.active(), shadow, previous ? &*previous : nullptr}) {
    if (model != nullptr) kept.emplace(model->model_id, statistics_of(*model));
  }
  by_id_ = std::move(kept);
  std::erase_if(by_number_, [&](const auto& row) { return row.second.use_count() == 1; });
  active_ = plan.model;
  by_number_[active_] = by_id_.at(deployments_.active().model_id);

  if (shadow == nullptr) {
    comparison_.reset();
  } else if (!comparison_ || comparison_->active != active_ ||
             comparison_->candidate != shadow->classifier) {
    comparison_ = std::make_shared<ShadowComparison>(
        active_, shadow->classifier, by_id_.at(shadow->model_id)->rates, trials_lost);
  }
  if ((one_in_ > 0 || comparison_) && !thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void ModelMonitor::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "monitor");
  for (;;) {
    const bool stopping = stop.stop_requested();
    if (take_batch(true) && !feedback_waits_) continue;
    if (stopping) return;
    std::this_thread::sleep_for(kSamplePause);
  }
}

bool ModelMonitor::take_batch(bool with_trials) {
  const std::scoped_lock lock(batch_mutex_);
  const bool subscribed = audit_socket_ != nullptr && audit_socket_->subscribers() > 0;
  const bool more = dataplane_.take_samples(batch_, {.packets = subscribed, .trials = with_trials});
  copying_packets_ = subscribed;
  if (!batch_.samples.empty() || !batch_.trials.empty()) examine(batch_);
  // These go out last, so that their flows are known when the feedback on them comes.
  if (subscribed) publish_samples(batch_, *audit_socket_);
  return more;
}

std::optional<Verdict> ModelMonitor::ShadowComparison::verdict_on(const ShadowTrial& trial) const {
  if (trial.model != active || trial.looks != LastLooks::of(*candidate)) return std::nullopt;
  return judge(trial.opening.trace(trial.looks.window.kind), *candidate);
}

void ModelMonitor::ShadowComparison::compare(const ShadowTrial& trial) {
  if (const auto verdict = verdict_on(trial))
    ++(verdict->class_id == trial.verdict.class_id ? agreed : differed);
}

Prediction ModelMonitor::ShadowComparison::predict(const ShadowTrial& trial) const {
  const auto verdict = verdict_on(trial);
  return verdict && verdict->judged() ? Prediction{rates, verdict->class_id} : Prediction{};
}

Prediction ModelMonitor::prediction_of(const Flow& flow) const {
  if (!flow.verdict.judged() || !by_number_.contains(flow.model)) return {};
  return {by_number_.at(flow.model)->rates, flow.verdict.class_id};
}

// The candidate runs outside the lock, since it may be slow.
void ModelMonitor::examine(const SampleBatch& batch) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<ShadowComparison> comparison = comparison_;
  lock.unlock();
  std::vector<Prediction> predictions;
  if (comparison) {
    for (const ShadowTrial& trial : batch.trials) comparison->compare(trial);
    for (const ShadowTrial& trial : batch.sampled_trials)
      predictions.push_back(comparison->predict(trial));
  }

  lock.lock();
  sampled_.age(present_instant());
  if (comparison) comparison->sampled.age(present_instant());
  auto prediction = predictions.begin();
  for (const Sample& sample : batch.samples) {
    const Flow& flow = sample.flow;
    const bool first = sample.kind == SampleKind::kPacket && flow.packets() == 1;
    if (first) sampled_.begin(flow);
    if (sample.kind == SampleKind::kVerdict) sampled_.add_verdict(flow, prediction_of(flow));
    if (!comparison) continue;
    if (first) comparison->sampled.begin(flow);
    if (sample.kind == SampleKind::kTrial) comparison->sampled.add_verdict(flow, *prediction++);
    if (sample.kind == SampleKind::kNoTrial) comparison->sampled.add_verdict(flow, {});
  }
  look_for_breaches();
}

std::size_t ModelMonitor::take_feedback(std::vector<Feedback> reports,
                                        const std::optional<ClassSet>& known) {
  if (known && (!known_ || *known_ != *known)) known_ = std::make_shared<const ClassSet>(*known);

  // A quick labeller may report on a flow whose samples are still in the workers' rings.
  feedback_waits_ = true;
  for (int batch = 0; batch < kBatchesToCatchUp && take_batch(false);) ++batch;
  feedback_waits_ = false;

  std::unique_lock lock(mutex_);
  std::size_t accepted = 0;
  for (auto& [community_id, id, name] : reports) {
    const TrueClass truth{std::move(name), known ? known_ : nullptr};
    const bool for_shadow = comparison_ && comparison_->sampled.label(community_id, id, truth);
    accepted += sampled_.label(community_id, id, truth) || for_shadow;
  }
  feedback_accepted_ += accepted;
  feedback_ignored_ += reports.size() - accepted;
  look_for_breaches();
  lock.unlock();
  suspend_broken_classes();
  return accepted;
}

NeededClasses ModelMonitor::needed_classes(const ClassSet& known) const {
  const std::scoped_lock lock(mutex_);
  return by_number_.at(active_)->rates->needed_classes(known);
}

// For any thread that holds `mutex_`.
void ModelMonitor::look_for_breaches() {
  const std::size_t before = breaches_.size();
  for (const auto& [model, statistics] : by_id_) {
    const bool of_shadow = comparison_ && comparison_->rates == statistics->rates;
    const SampledFlows& flows = of_shadow ? comparison_->sampled : sampled_;
    statistics->rates->find_breaches(flows.pending_flows(), breaches_);
  }
  if (breaches_.size() > before)
    boost::asio::post(control_io_, [this] { suspend_broken_classes(); });
}

void ModelMonitor::suspend_broken_classes() {
  std::unique_lock lock(mutex_);
  const std::vector<Breach> breaches = std::exchange(breaches_, {});
  lock.unlock();
  for (const auto& [model, limit, recent] : breaches) {
    if (!deployments_.suspend(model, limit.called)) continue;
    const auto& rate = kRates[index_of(limit.rate)];
    log_warning(fmt::format(
        "{} is suspended in model {}: {} errors in {} audited flows break its {} limit of {:g}%",
        limit.called, model, recent.events, recent.trials, rate.meaning, 100 * limit.at_most));
    nlohmann::json details{{"rate", rate.name},
                           {"limit", limit.at_most},
                           {"flows", recent.trials},
                           {"errors", recent.events}};
    if (limit.truly) details["true_class"] = *limit.truly;
    announce("suspension", model, limit.called, details);
  }
}

void ModelMonitor::restore(const std::string& name) {
  suspend_broken_classes();
  deployments_.restore(name);
  std::unique_lock lock(mutex_);
  by_number_.at(active_)->rates->reset(name);
  lock.unlock();
  log_notice(fmt::format("{} is restored in model {}", name, deployments_.active().model_id));
  announce("restoration", deployments_.active().model_id, name, nlohmann::json::object());
}

void ModelMonitor::announce(std::string_view type, const std::string& model,
                            const std::string& name, const nlohmann::json& details) const {
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  nlohmann::json event{{"timestamp", RowText().add(now).view()},
                       {"event_type", type},
                       {"class", name},
                       {"model", model},
                       {"active", model == deployments_.active().model_id},
                       {"probe", deployments_.active().settings.service.probe}};
  event.update(details);
  announce_(event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

ModelAudit ModelMonitor::audit_of(const std::string& model) const {
  ModelAudit audit = by_id_.at(model)->rates->report();
  audit.suspended = deployments_.suspensions().of(model);
  return audit;
}

MonitorReport ModelMonitor::report(const WorkerCounters& counters) const {
  const std::scoped_lock lock(mutex_);
  MonitorReport report{.sample_subscribers = copying_packets_ ? audit_socket_->subscribers() : 0,
                       .feedback_accepted = feedback_accepted_,
                       .feedback_ignored = feedback_ignored_,
                       .audit = audit_of(deployments_.active().model_id)};
  if (const auto& drift = by_number_.at(active_)->drift) report.drift = drift->measure();
  if (const Deployment* shadow = deployments_.shadow()) {
    report.shadow = {shadow->model_name(), comparison_->agreed, comparison_->differed,
                     counters.trials_lost - comparison_->trials_lost_before,
                     audit_of(shadow->model_id)};
  }
  return report;
}

}  // namespace flowsieve
