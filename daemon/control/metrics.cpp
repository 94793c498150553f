#include <ctime>
#include <fstream>

#include <unistd.h>

#include "daemon/control/exposition.h"
#include "daemon/control/status.h"

namespace flowsieve {
namespace {

using prometheus::MetricType;

double in_seconds(auto duration) { return std::chrono::duration<double>(duration).count(); }

void expose_packets(Exposition& out, const WorkerReport& total) {
  const WorkerCounters& counters = total.counters;
  out.counter("packets_received", "Packets that reached a port, the drivers' drops included")
      .add(counters.received);
  out.counter("received_bytes", "Bytes of the frames that workers received")
      .add(counters.received_bytes);
  out.counter("packets_forwarded", "Packets sent on or, without a bridge, let pass")
      .add(counters.forwarded);
  out.counter("packets_dropped", "Packets received and not forwarded")
      .add_by_reason(kDrops, counters.dropped);
  out.counter("packets_skipped", "Packets of no tracked flow")
      .add_by_reason(kSkips, total.pipeline.skipped);
  out.counter("packets_marked", "Packets whose DSCP was set or, without a bridge, would be")
      .add(counters.marked);
  out.counter("packets_steered", "Packets handed to another worker").add(counters.steered);
}

void expose_flows(Exposition& out, const WorkerReport& total) {
  out.gauge("flows_active", "Flows in the tables").add(total.flows);
  out.gauge("flows_capacity", "Flows that the tables can hold").add(total.capacity);
  out.gauge("flows_pending", "Flows that await their verdict").add(total.pending_flows);
  out.counter("flows_begun", "Flows that entered a table").add(total.pipeline.flows_begun);
  out.counter("flows_ended", "Flows that left a table")
      .add_by_reason(kEndReasons, total.pipeline.flows_ended);
  out.counter("flows_one_way", "Ended flows that were seen in one direction only")
      .add(total.pipeline.one_way_flows);
}

void expose_verdicts(Exposition& out, const WorkerCounters& counters) {
  out.counter("verdict_reasons", "Verdicts by their reason")
      .add_by_reason(std::span(kReasons).subspan(index_of(Reason::kMatch)), counters.reasons);
  auto& histogram = out.family("time_to_verdict_seconds",
                               "From a flow's first packet to its verdict", MetricType::Histogram)
                        .add(0)
                        .histogram;
  histogram.sample_sum = in_seconds(counters.verdict_delay_sum);
  for (std::size_t i = 0; i < counters.verdict_delays.size(); ++i) {
    histogram.sample_count += counters.verdict_delays[i];
    if (i == kVerdictDelays.size()) break;  // the serializer adds +Inf
    histogram.bucket.push_back({histogram.sample_count, in_seconds(kVerdictDelays[i])});
  }
}

void expose_classes(Exposition& out, const Status& status, const WorkerCounters& counters) {
  const auto by_class = [&](const char* name, const char* help,
                            std::uint64_t ClassCounters::* count) {
    out.counter(name, help);
    for (std::size_t id = 0; id < status.classes.size(); ++id) {
      out.add(counters.classes[id].*count, {{"class", status.classes[id].name}});
    }
  };
  by_class("verdicts", "Verdicts by class", &ClassCounters::verdicts);
  by_class("class_packets", "Packets, from each flow's deciding one on", &ClassCounters::packets);
  by_class("class_bytes", "Bytes of those packets", &ClassCounters::bytes);
  by_class("class_dropped_packets", "Those that policy dropped", &ClassCounters::dropped);
  out.gauge("class_action_info", "The policy's action for each class");
  for (const auto& [name, treatment] : status.classes) {
    out.add(1, {{"action", std::string(name_of(treatment.action))}, {"class", name}});
  }
}

void expose_workers(Exposition& out, const std::vector<WorkerReport>& workers) {
  const auto by_worker = [&](auto value) {
    for (std::size_t i = 0; i < workers.size(); ++i) {
      out.add(value(workers[i]), {{"worker", std::to_string(i)}});
    }
  };
  out.counter("worker_busy_seconds", "Time in turns that had work, without empty polling");
  by_worker([](const WorkerReport& worker) { return in_seconds(worker.counters.busy); });
  out.counter("worker_packets", "Packets that went through a worker's pipeline");
  by_worker([](const WorkerReport& worker) { return worker.pipeline.packets; });
  out.gauge("worker_table_use_ratio", "The share of a worker's table that is in use");
  by_worker([](const WorkerReport& worker) { return 1.0 * worker.flows / worker.capacity; });
}

void expose_ports(Exposition& out, const std::vector<PortReport>& ports) {
  if (ports.empty()) return;
  const auto by_port = [&](auto PortReport::* value) {
    for (const PortReport& port : ports) out.add(port.*value, {{"port", port.name}});
  };
  out.gauge("port_up", "Whether the port has a link");
  by_port(&PortReport::up);
  out.counter("port_missed_packets", "Packets that the driver dropped on their way in");
  by_port(&PortReport::missed);
  out.counter("port_bypassed_packets", "Packets that the kernel forwarded without policy");
  by_port(&PortReport::bypassed);
  out.counter("port_buffer_shortages", "Times that the driver found no free buffer");
  by_port(&PortReport::buffer_shortages);
}

void expose_events(Exposition& out, const Status& status, const WorkerCounters& counters) {
  out.counter("events", "Verdict and flow events, lost ones included").add(counters.events);
  out.counter("events_lost", "Events that were not written or delivered");
  out.add(counters.events_lost, {{"reason", "ring"}});
  out.add(status.events_lost_by_log, {{"reason", "log"}});
  out.add(status.events_lost_by_subscribers, {{"reason", "subscriber"}});
  out.gauge("subscribers", "Clients that receive events").add(status.subscribers);
  if (!status.ipfix) return;
  out.counter("ipfix_records", "Records for the IPFIX collector");
  out.add(status.ipfix->sent, {{"result", "sent"}});
  out.add(status.ipfix->lost, {{"result", "lost"}});
}

void expose_control(Exposition& out, const Status& status) {
  out.gauge("probe_info", "This daemon's name, and its model")
      .add(1, {{"model", status.model.id}, {"probe", status.probe}});
  out.gauge("model_info", "The model in use").add(1, {{"model", status.model.id}});
  out.gauge("mode", "1 for the mode in force");
  for (const auto& row : kModes)
    out.add(row.value == status.mode, {{"mode", std::string(row.name)}});
  out.gauge("enforcing", "1 while policy is applied to the wire").add(status.enforcing);
  out.counter("reloads", "Reloads by their result");
  out.add(status.reloads, {{"result", "success"}});
  out.add(status.failed_reloads, {{"result", "failure"}});
  out.gauge("last_reload_successful", "0 after a failed reload").add(status.last_reload_succeeded);
}

void expose_process(Exposition& out, const Status& status) {
  out.gauge("build_info", "The program's version").add(1, {{"version", FLOWSIEVE_VERSION}});
  out.gauge("start_time_seconds", "When the daemon started, in Unix time")
      .add(in_seconds(status.started.time_since_epoch()));
  out.counter("cpu_seconds", "Processor time of all threads")
      .add(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  out.gauge("resident_memory_bytes", "Memory in use, without huge pages")
      .add(pages * getpagesize());
}

}  // namespace

std::string metrics_text(const Status& status) {
  const WorkerReport total = status.snapshot.total();
  Exposition out;
  expose_packets(out, total);
  expose_flows(out, total);
  expose_classes(out, status, total.counters);
  expose_verdicts(out, total.counters);
  expose_workers(out, status.snapshot.workers);
  expose_ports(out, status.snapshot.ports);
  expose_events(out, status, total.counters);
  expose_control(out, status);
  expose_process(out, status);
  expose_assurance(out, status.assurance);
  return out.text();
}

}  // namespace flowsieve
