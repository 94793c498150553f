#include "daemon/control/status.h"

#include <nlohmann/json.hpp>

namespace flowsieve {
namespace {

using Json = nlohmann::ordered_json;

Json by_name(const auto& table, const auto& counts) {
  Json object;
  for (const auto& row : table) object[std::string(row.name)] = counts[index_of(row.value)];
  return object;
}

Json describe(const ModelStatus& model) { return {{"id", model.id}, {"source", model.source}}; }

Json describe(const PortReport& port) {
  return {{"name", port.name},
          {"driver", port.driver},
          {"mode", port.mode},
          {"queues", port.queues},
          {"up", port.up},
          {"missed", port.missed},
          {"bypassed", port.bypassed},
          {"buffer_shortages", port.buffer_shortages}};
}

Json describe(const WorkerReport& worker) {
  return {{"packets", worker.pipeline.packets},
          {"flows", worker.flows},
          {"busy_seconds", std::chrono::duration<double>(worker.counters.busy).count()}};
}

Json describe(const ClassStatus& status, const ClassCounters& counters) {
  const Treatment& treatment = status.treatment;
  Json object{{"name", status.name},         {"verdicts", counters.verdicts},
              {"packets", counters.packets}, {"bytes", counters.bytes},
              {"dropped", counters.dropped}, {"action", name_of(treatment.action)}};
  if (treatment.action == Action::kMark) object["dscp"] = treatment.dscp;
  if (treatment.action == Action::kLimit) object["bits_per_second"] = 8 * treatment.rate;
  return object;
}

}  // namespace

std::string status_json(const Status& status) {
  const WorkerReport total = status.snapshot.total();
  const WorkerCounters& counters = total.counters;
  const std::chrono::duration<double> uptime = std::chrono::system_clock::now() - status.started;
  Json json{
      {"version", FLOWSIEVE_VERSION},
      {"probe", status.probe},
      {"uptime_seconds", uptime.count()},
      {"attachment", kAttachments[index_of(status.attachment)].name},
      {"mode", name_of(status.mode)},
      {"enforcing", status.enforcing},
      {"warnings", status.warnings},
      {"model", describe(status.model)},
      {"previous_model", status.previous_model ? describe(*status.previous_model) : Json()},
      {"reloads", {{"succeeded", status.reloads}, {"failed", status.failed_reloads}}},
      {"packets",
       {{"received", counters.received},
        {"bytes", counters.received_bytes},
        {"forwarded", counters.forwarded},
        {"marked", counters.marked},
        {"dropped", by_name(kDrops, counters.dropped)},
        {"skipped", by_name(kSkips, total.pipeline.skipped)}}},
      {"flows",
       {{"active", total.flows},
        {"pending", total.pending_flows},
        {"capacity", total.capacity},
        {"begun", total.pipeline.flows_begun},
        {"ended", by_name(kEndReasons, total.pipeline.flows_ended)}}},
      {"events",
       {{"total", counters.events},
        {"subscribers", status.subscribers},
        {"lost",
         {{"ring", counters.events_lost},
          {"log", status.events_lost_by_log},
          {"subscriber", status.events_lost_by_subscribers}}}}},
      {"ports", Json::array()},
  };
  for (const PortReport& port : status.snapshot.ports) json["ports"].push_back(describe(port));
  for (const WorkerReport& worker : status.snapshot.workers)
    json["workers"].push_back(describe(worker));
  for (std::size_t id = 0; id < status.classes.size(); ++id) {
    json["classes"].push_back(describe(status.classes[id], counters.classes[id]));
  }
  if (status.ipfix) json["ipfix"] = {{"sent", status.ipfix->sent}, {"lost", status.ipfix->lost}};
  describe_assurance(json, status.assurance);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace flowsieve
