// Each value is one row here, with its key in `status`, its metric and the metric's help. `ctl`
// prints what `status` gives. docs/metrics.md lists the metrics.
#include "daemon/control/status.h"

#include <ctime>
#include <fstream>

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include "daemon/control/status_writer.h"

namespace flowsieve {
namespace {

using Json = StatusWriter::Json;

double in_seconds(auto duration) { return std::chrono::duration<double>(duration).count(); }

double ratio_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

Json model_json(const ModelName& model) { return {{"id", model.id}, {"source", model.source}}; }

void write_process(const StatusWriter& out, const Components& daemon) {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  out.field("/version", FLOWSIEVE_VERSION);
  out.field("/probe", daemon.deployments.active().settings.service.probe);
  out.field("/uptime_seconds", in_seconds(std::chrono::system_clock::now() - daemon.started));
  out.with({{"version", FLOWSIEVE_VERSION}}).metric(1, "build_info", "The program's version");
  out.metric(in_seconds(daemon.started.time_since_epoch()), "start_time_seconds",
             "When the daemon started, in Unix time");
  out.metric(ratio_of(std::clock(), CLOCKS_PER_SEC), "cpu_seconds_total",
             "Processor time of all threads");
  out.metric(pages * getpagesize(), "resident_memory_bytes", "Memory in use, without huge pages");
}

void write_deployment(const StatusWriter& out, const DeploymentManager& deployments) {
  const Deployment& active = deployments.active();
  const Mode mode = deployments.mode();
  out.field("/attachment", kAttachments[index_of(active.settings.dataplane.attachment)].name);
  out.field("/mode", name_of(mode));
  for (const auto& row : kModes) {
    out.with({{"mode", std::string(row.name)}})
        .metric(row.value == mode, "mode", "1 for the mode in force");
  }
  out.row("/enforcing", deployments.enforcing(), "enforcing",
          "1 while policy is applied to the wire");
  out.field("/warnings", deployments.warnings());

  const auto& previous = deployments.previous();
  out.field("/model", model_json(active.model_name()));
  out.field("/previous_model", previous ? model_json(previous->model_name()) : Json());
  out.with({{"model", active.model_id}}).metric(1, "model_info", "The model in use");
  out.with({{"model", active.model_id}, {"probe", active.settings.service.probe}})
      .metric(1, "probe_info", "This daemon's name, and its model");

  const auto [succeeded, failed, last_succeeded] = deployments.reloads();
  out.field("/reloads", Json{{"succeeded", succeeded}, {"failed", failed}});
  out.metric(Breakdown{"result", {{"success", succeeded}, {"failure", failed}}}, "reloads_total",
             "Reloads by their result");
  out.metric(last_succeeded, "last_reload_successful", "0 after a failed reload");
}

void write_packets(const StatusWriter& out, const WorkerReport& total) {
  const WorkerCounters& counters = total.counters;
  out.row("/received", counters.received, "packets_received_total",
          "Packets that reached a port, the drivers' drops included");
  out.row("/bytes", counters.received_bytes, "received_bytes_total",
          "Bytes of the frames that workers received");
  out.row("/forwarded", counters.forwarded, "packets_forwarded_total",
          "Packets sent on or, without a bridge, let pass");
  out.row("/marked", counters.marked, "packets_marked_total",
          "Packets whose DSCP was set or, without a bridge, would be");
  out.row("/dropped", Breakdown::by_reason(kDrops, counters.dropped), "packets_dropped_total",
          "Packets received and not forwarded");
  out.row("/skipped", Breakdown::by_reason(kSkips, total.pipeline.skipped), "packets_skipped_total",
          "Packets of no tracked flow");
  out.metric(counters.steered, "packets_steered_total", "Packets handed to another worker");
}

void write_flows(const StatusWriter& out, const WorkerReport& total) {
  const PipelineCounters& pipeline = total.pipeline;
  out.row("/active", total.flows, "flows_active", "Flows in the tables");
  out.row("/pending", total.pending_flows, "flows_pending", "Flows that await their verdict");
  out.row("/capacity", total.capacity, "flows_capacity", "Flows that the tables can hold");
  out.row("/begun", pipeline.flows_begun, "flows_begun_total", "Flows that entered a table");
  out.row("/ended", Breakdown::by_reason(kEndReasons, pipeline.flows_ended), "flows_ended_total",
          "Flows that left a table");
  out.metric(pipeline.one_way_flows, "flows_one_way_total",
             "Ended flows that were seen in one direction only");
}

void write_verdicts(const StatusWriter& out, const WorkerCounters& counters) {
  const auto reasons = std::span(kReasons).subspan(index_of(Reason::kMatch));
  out.metric(Breakdown::by_reason(reasons, counters.reasons), "verdict_reasons_total",
             "Verdicts by their reason");
  std::vector<double> bounds(kVerdictDelays.size());
  std::ranges::transform(kVerdictDelays, bounds.begin(), in_seconds<Duration>);
  out.histogram(bounds, {counters.verdict_delays.begin(), counters.verdict_delays.end()},
                in_seconds(counters.verdict_delay_sum), "time_to_verdict_seconds",
                "From a flow's first packet to its verdict");
}

void write_events(const StatusWriter& out, const Components& daemon,
                  const WorkerCounters& counters) {
  const auto& socket = daemon.control_socket;
  const Breakdown lost{"reason",
                       {{"ring", counters.events_lost},
                        {"log", daemon.log ? daemon.log->lost() : 0},
                        {"subscriber", socket ? socket->events_lost() : 0}}};
  out.row("/total", counters.events, "events_total", "Verdict and flow events, lost ones included");
  out.row("/subscribers", socket ? socket->subscribers() : 0, "subscribers",
          "Clients that receive events");
  out.row("/lost", lost, "events_lost_total", "Events that were not written or delivered");
}

void write_ports(const StatusWriter& list, const std::vector<PortReport>& ports) {
  list.field("", Json::array());
  for (std::size_t number = 0; const PortReport& port : ports) {
    const StatusWriter out = list.at(fmt::format("/{}", number++), {{"port", port.name}});
    out.field("/name", port.name);
    out.field("/driver", port.driver);
    out.field("/mode", port.mode);
    out.field("/queues", port.queues);
    out.row("/up", port.up, "port_up", "Whether the port has a link");
    out.row("/missed", port.missed, "port_missed_packets_total",
            "Packets that the driver dropped on their way in");
    out.row("/bypassed", port.bypassed, "port_bypassed_packets_total",
            "Packets that the kernel forwarded without policy");
    out.row("/buffer_shortages", port.buffer_shortages, "port_buffer_shortages_total",
            "Times that the driver found no free buffer");
  }
}

void write_workers(const StatusWriter& list, const std::vector<WorkerReport>& workers) {
  for (std::size_t number = 0; const WorkerReport& worker : workers) {
    const std::string name = std::to_string(number++);
    const StatusWriter out = list.at('/' + name, {{"worker", name}});
    out.row("/packets", worker.pipeline.packets, "worker_packets_total",
            "Packets that went through a worker's pipeline");
    out.field("/flows", worker.flows);
    out.row("/busy_seconds", in_seconds(worker.counters.busy), "worker_busy_seconds_total",
            "Time in turns that had work, without empty polling");
    out.metric(ratio_of(worker.flows, worker.capacity), "worker_table_use_ratio",
               "The share of a worker's table that is in use");
  }
}

void write_classes(const StatusWriter& list, const DeploymentManager& deployments,
                   const WorkerCounters& all) {
  const auto names = deployments.name_table().get();
  const std::vector<Treatment>& treatments = deployments.policy().treatments;
  for (std::size_t id = 0; id < names->classes.size(); ++id) {
    const StatusWriter out = list.at(fmt::format("/{}", id), {{"class", names->classes[id]}});
    const ClassCounters& counters = all.classes[id];
    out.field("/name", names->classes[id]);
    out.row("/verdicts", counters.verdicts, "verdicts_total", "Verdicts by class");
    out.row("/packets", counters.packets, "class_packets_total",
            "Packets, from each flow's deciding one on");
    out.row("/bytes", counters.bytes, "class_bytes_total", "Bytes of those packets");
    out.row("/dropped", counters.dropped, "class_dropped_packets_total",
            "Those that policy dropped");

    const Treatment treatment = id < treatments.size() ? treatments[id] : Treatment{};
    const std::string action(name_of(treatment.action));
    out.field("/action", action);
    out.with({{"action", action}})
        .metric(1, "class_action_info", "The policy's action for each class");
    if (treatment.action == Action::kMark) out.field("/dscp", treatment.dscp);
    if (treatment.action == Action::kLimit) out.field("/bits_per_second", 8 * treatment.rate);
  }
}

void write_ipfix(const StatusWriter& out, const IpfixExporter& ipfix) {
  out.row("", Breakdown{"result", {{"sent", ipfix.sent()}, {"lost", ipfix.lost()}}},
          "ipfix_records_total", "Records for the IPFIX collector");
}

void write_drift(const StatusWriter& out, const std::optional<Drift>& drift) {
  if (!drift) return out.field("", Json());
  out.row("/overall", drift->overall, "drift_ratio",
          "How far recent verdicts lie from training's, from 0 to 1");
  out.field("/alarm", drift->overall > kDriftAlarm);
  out.field("/flows", std::llround(drift->flows));
  out.metric(drift->flows, "drift_window_flows", "The weight of the recent verdicts");
  out.row("/unknown_share", drift->unknown_share, "unknown_ratio",
          "The share of recent verdicts that no stage claimed");
  out.row("/baseline_unknown_share", drift->baseline_unknown_share, "unknown_baseline_ratio",
          "That share in training");
  Json scores = Json::object();
  for (const auto& [name, distance] : drift->scores) {
    scores[name] = distance;
    out.with({{"class", name}})
        .metric(distance, "score_drift_ratio",
                "How far a class's recent scores lie from training's");
  }
  out.field("/scores", scores);
}

void write_limits(const StatusWriter& list, const std::vector<LimitReport>& limits) {
  list.field("", Json::array());
  for (std::size_t number = 0; const auto& [limit, tally, range, broken, checked] : limits) {
    const std::string rate(kRates[index_of(limit.rate)].name);
    const StatusWriter out = list.at(
        fmt::format("/{}", number++),
        {{"class", limit.called}, {"rate", rate}, {"true_class", limit.truly.value_or("")}});
    out.field("/rate", rate);
    out.field("/class", limit.called);
    out.field("/true_class", limit.truly ? Json(*limit.truly) : Json());
    out.row("/limit", limit.at_most, "audit_limit_ratio", "The limit in the model's certificate");
    out.row("/flows", tally.trials, "audit_limit_flows", "The audited flows behind the rate");
    out.field("/errors", tally.events);
    out.row("/seen", ratio_of(tally.events, tally.trials), "audit_error_ratio",
            "The rate among audited flows");
    out.row("/lower", range.low, "audit_error_lower_ratio", "The lower end of its interval");
    out.row("/upper", range.high, "audit_error_upper_ratio", "The upper end of its interval");
    out.field("/broken", broken);
    out.row("/checked", checked, "audit_limit_checked",
            "1 if recent feedback could judge the limit");
  }
}

// Only the active model's counts of flows are metrics.
void write_model_audit(const StatusWriter& out, const ModelAudit& audit, bool active) {
  const auto [sampled, labelled, unknown] = audit.flows;
  const StatusWriter flows = active ? out : out.without_metrics();
  flows.row("/sampled", sampled, "audit_sampled_flows_total",
            "Sampled flows that the active model judged");
  flows.row("/labelled", labelled, "audit_labelled_flows_total", "Those that got feedback");
  flows.field("/labelled_unknown", unknown);
  flows.row("/unlabelled_share", ratio_of(sampled - labelled, sampled), "audit_unlabelled_ratio",
            "The share that got none");
  out.field("/suspended", audit.suspended);
  write_limits(out.at("/limits", {{"role", active ? "active" : "shadow"}}), audit.limits);
}

void write_audit(const StatusWriter& out, const Components& daemon, const WorkerCounters& counters,
                 const MonitorReport& report) {
  const Deployment& active = daemon.deployments.active();
  const std::uint32_t one_in = active.settings.dataplane.sample_one_in;
  const Breakdown lost{"reason",
                       {{"ring", counters.samples_lost},
                        {"taker", daemon.audit_socket ? daemon.audit_socket->events_lost() : 0}}};
  const Breakdown feedback{
      "result", {{"accepted", report.feedback_accepted}, {"ignored", report.feedback_ignored}}};
  out.field("/one_in", one_in);
  out.metric(ratio_of(1, one_in), "audit_sampling_ratio", "The share of flows that are sampled");
  out.row("/takers", report.sample_subscribers, "audit_takers", "Clients that receive samples");
  out.row("/samples_lost", lost, "audit_samples_lost_total",
          "Packets and notices of sampled flows that were left out");
  out.row("/reports", feedback, "feedback_reports_total", "Reports of a flow's true class");
  write_model_audit(out, report.audit, true);
  for (const std::string& name : active.classes) {
    out.with({{"class", name}})
        .metric(std::ranges::count(report.audit.suspended, name), "class_suspended",
                "1 while a broken limit keeps the class's action off");
  }
}

void write_shadow(const StatusWriter& out, const std::optional<ShadowReport>& shadow) {
  if (!shadow) return out.field("", Json());
  const auto& [model, agreed, differed, skipped, audit] = *shadow;
  out.field("/model", model_json(model));
  out.with({{"model", model.id}}).metric(1, "shadow_info", "The candidate model");
  out.field("/compared", agreed + differed);
  out.field("/skipped", skipped);
  out.field("/agreement", ratio_of(agreed, agreed + differed));
  out.metric(
      Breakdown{"result", {{"agreed", agreed}, {"differed", differed}, {"skipped", skipped}}},
      "shadow_flows_total", "Flows by what the candidate made of the active model's verdict");
  write_model_audit(out.at("/audit"), audit, false);
}

Json write_status(Components& daemon, prometheus::Registry* metrics) {
  const Snapshot snapshot = daemon.dataplane->snapshot();
  const WorkerReport total = snapshot.total();
  const MonitorReport monitored = daemon.monitor->report(total.counters);
  Json status;
  const StatusWriter out(status, metrics);
  write_process(out, daemon);
  write_deployment(out, daemon.deployments);
  write_packets(out.at("/packets"), total);
  write_flows(out.at("/flows"), total);
  write_verdicts(out, total.counters);
  write_events(out.at("/events"), daemon, total.counters);
  write_ports(out.at("/ports"), snapshot.ports);
  write_workers(out.at("/workers"), snapshot.workers);
  write_classes(out.at("/classes"), daemon.deployments, total.counters);
  if (daemon.ipfix) write_ipfix(out.at("/ipfix"), *daemon.ipfix);
  write_drift(out.at("/drift"), monitored.drift);
  write_audit(out.at("/audit"), daemon, total.counters, monitored);
  write_shadow(out.at("/shadow"), monitored.shadow);
  return status;
}

}  // namespace

std::string status_json(Components& daemon) {
  return write_status(daemon, nullptr).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string metrics_text(Components& daemon) {
  prometheus::Registry metrics;
  write_status(daemon, &metrics);
  // The registry holds the series in the order of a hash, which is hard on a reader.
  std::vector<prometheus::MetricFamily> families = metrics.Collect();
  std::ranges::sort(families, {}, &prometheus::MetricFamily::name);
  for (auto& family : families)
    std::ranges::sort(family.metric, {}, &prometheus::ClientMetric::label);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace flowsieve
