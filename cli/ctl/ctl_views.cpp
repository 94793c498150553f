#include "cli/ctl/ctl_views.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/ctl/ctl_assurance_view.h"
#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr std::string_view kEventColumns =
    "{:<12} {:<7} {:<5} {:<22} {:<22} {:>8} {:>9} {:<10} {:<10} {}\n";
constexpr std::string_view kClassColumns = "{:<14} {:>10} {:>10} {:>12} {:>10}  {}\n";

std::string text_in(const RpcValue& object, const char* key) {
  return printable(object.at(key).get<std::string>());
}

std::uint64_t count_in(const RpcValue& object, const char* key) { return object.at(key); }

// "950", "12.4 k", "3.10 Gbit/s"
std::string with_prefix(double value, std::string_view unit = "") {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P", "E"};
  std::size_t power = 0;
  for (; value >= 999.5 && power + 1 < kPrefixes.size(); ++power) value /= 1000;
  return fmt::format("{:.3g}{}{}{}", value, power > 0 || !unit.empty() ? " " : "", kPrefixes[power],
                     unit);
}

std::uint64_t sum_of(const RpcValue& counts) {
  std::uint64_t sum = 0;
  for (const RpcValue& count : counts) sum += count.get<std::uint64_t>();
  return sum;
}

// "7 (policy 5, driver 2)"
std::string itemised(const RpcValue& counts) {
  std::vector<std::string> parts;
  for (const auto& part : counts.items()) {
    if (part.value() != 0) parts.push_back(part.key() + " " + part.value().dump());
  }
  return parts.empty() ? "0" : fmt::format("{} ({})", sum_of(counts), fmt::join(parts, ", "));
}

std::string action_of(const RpcValue& row) {
  std::string action = text_in(row, "action");
  if (row.contains("dscp")) return fmt::format("{} {}", action, count_in(row, "dscp"));
  if (row.contains("bits_per_second"))
    return action + " " + with_prefix(row["bits_per_second"], "bit/s");
  return action;
}

std::string headline(const RpcValue& status) {
  std::vector<std::string> ports;
  for (const RpcValue& port : status.at("ports")) {
    const std::string note = port.at("up") ? printable(port.value("mode", "")) : "down";
    ports.push_back(text_in(port, "name") + (note.empty() ? "" : " (" + note + ")"));
  }
  const auto seconds =
      static_cast<std::uint64_t>(std::max(status.at("uptime_seconds").get<double>(), 0.0));
  std::string view = fmt::format("{} {}, {}, up {}:{:02}:{:02}\n", text_in(status, "attachment"),
                                 fmt::join(ports, " and "), in_force_view(status), seconds / 3600,
                                 seconds / 60 % 60, seconds % 60);
  for (const RpcValue& warning : status.value("warnings", RpcValue::array()))
    view += fmt::format("Warning  {}\n", printable(warning.get<std::string>()));
  return view;
}

std::string table_line(const RpcValue& status) {
  const RpcValue& flows = status.at("flows");
  return fmt::format("Flows    {} of {} in the table, {} pending", count_in(flows, "active"),
                     count_in(flows, "capacity"), count_in(flows, "pending"));
}

std::string endpoint_of(const RpcValue& event, const char* address_key, const char* port_key) {
  const std::string address = text_in(event, address_key);
  return fmt::format(fmt::runtime(address.find(':') == std::string::npos ? "{}:{}" : "[{}]:{}"),
                     address, count_in(event, port_key));
}

}  // namespace

std::string in_force_view(const RpcValue& answer) {
  const RpcValue& model = answer.at("model");
  std::string view = fmt::format("model {} ({}), mode {}", text_in(model, "id"),
                                 text_in(model, "source"), text_in(answer, "mode"));
  if (answer.contains("shadow") && !answer["shadow"].is_null())
    view += ", shadow " + text_in(answer["shadow"].at("model"), "id");
  return view;
}

std::string status_view(const RpcValue& status) {
  const RpcValue& packets = status.at("packets");
  const RpcValue& events = status.at("events");
  std::string view = headline(status);
  view +=
      fmt::format("Packets  {} received, {} forwarded, dropped {}\n", count_in(packets, "received"),
                  count_in(packets, "forwarded"), itemised(packets.at("dropped")));
  view += fmt::format("         {} marked, in no flow {}\n", count_in(packets, "marked"),
                      itemised(packets.at("skipped")));
  view +=
      fmt::format("{}, ended {}\n", table_line(status), itemised(status.at("flows").at("ended")));
  view += fmt::format("Events   {}, lost {}, subscribers {}\n", count_in(events, "total"),
                      itemised(events.at("lost")), count_in(events, "subscribers"));
  if (status.contains("ipfix"))
    view += fmt::format("IPFIX    {} records, lost {}\n", count_in(status["ipfix"], "sent"),
                        count_in(status["ipfix"], "lost"));
  view += fmt::format("Reloads  {}\n{}\n", itemised(status.at("reloads")), assurance_view(status));
  view += fmt::format(kClassColumns, "class", "flows", "packets", "bytes", "dropped", "action");
  for (const RpcValue& row : status.at("classes")) {
    view += fmt::format(kClassColumns, text_in(row, "name"), count_in(row, "verdicts"),
                        count_in(row, "packets"), with_prefix(row.at("bytes"), "B"),
                        count_in(row, "dropped"), action_of(row));
  }
  return view;
}

std::string top_view(const RpcValue& before, const RpcValue& now) {
  const auto change = [&](const std::string& path) {
    const RpcValue::json_pointer place(path);
    const auto amount = [&](const RpcValue& status) {
      if (!status.contains(place)) return 0.0;  // a class that a reload has just added
      return status[place].is_object() ? static_cast<double>(sum_of(status[place]))
                                       : status[place].get<double>();
    };
    return amount(now) - amount(before);
  };
  const auto rate = [&](const std::string& path) {
    return change(path) / change("/uptime_seconds");
  };

  std::string view = headline(now);
  view += fmt::format(
      "Traffic  {}, {} packets/s, {} dropped/s\n", with_prefix(8 * rate("/packets/bytes"), "bit/s"),
      with_prefix(rate("/packets/received")), with_prefix(rate("/packets/dropped")));
  view += fmt::format("{}, {} new/s\nBusy    ", table_line(now), with_prefix(rate("/flows/begun")));
  for (std::size_t worker = 0; worker < now.at("workers").size(); ++worker) {
    view += fmt::format(" {:.0f}%", 100 * rate(fmt::format("/workers/{}/busy_seconds", worker)));
  }

  std::vector<std::pair<double, std::string>> rows;
  for (const RpcValue& row : now.at("classes")) {
    const auto of = [&](const char* key) {
      return rate(fmt::format("/classes/{}/{}", rows.size(), key));
    };
    rows.emplace_back(of("bytes"),
                      fmt::format(kClassColumns, text_in(row, "name"), with_prefix(of("verdicts")),
                                  with_prefix(of("packets")), with_prefix(8 * of("bytes"), "bit/s"),
                                  with_prefix(of("dropped")), action_of(row)));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first; });
  view += "\n\n" + fmt::format(kClassColumns, "class", "flows/s", "packets/s", "rate", "dropped/s",
                               "action");
  for (const auto& row : rows) view += row.second;
  return view;
}

std::string event_header() {
  return fmt::format(kEventColumns, "time (UTC)", "event", "proto", "client", "server", "packets",
                     "bytes", "class", "reason", "action");
}

std::string event_row(const RpcValue& event) {
  if (!event.contains("flow")) {
    return fmt::format("{} {} of {} in model {}\n", text_in(event, "timestamp").substr(11, 12),
                       text_in(event, "event_type"), text_in(event, "class"),
                       text_in(event, "model"));
  }
  const RpcValue& flow = event.at("flow");
  return fmt::format(kEventColumns, text_in(event, "timestamp").substr(11, 12),
                     text_in(event, "event_type"), text_in(event, "proto"),
                     endpoint_of(event, "src_ip", "src_port"),
                     endpoint_of(event, "dest_ip", "dest_port"),
                     count_in(flow, "pkts_toserver") + count_in(flow, "pkts_toclient"),
                     count_in(flow, "bytes_toserver") + count_in(flow, "bytes_toclient"),
                     text_in(event, "class"), text_in(event, "reason"), text_in(event, "action"));
}

}  // namespace flowsieve
