#include "cli/ctl/views.h"

#include <algorithm>

#include <fmt/args.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr std::string_view kEventColumns =
    "{:<12} {:<7} {:<5} {:<22} {:<22} {:>8} {:>9} {:<10} {:<10} {:>4} {}\n";
constexpr std::string_view kClassColumns = "{:<14} {:>10} {:>10} {:>12} {:>10}  {}\n";
constexpr std::string_view kLimitColumns = "  {:<24} {:>7} {:>8} {:>10} {:>8}  {:<20} {}\n";

// The lines of `ctl status` for each object of counters in `status`. A counter that its line does
// not name is added at the end, and `:.0` hides one.
constexpr std::array<std::pair<const char*, std::string_view>, 4> kCounterLines{{
    {"packets",
     "Packets  {received} received, {forwarded} forwarded, dropped {dropped}\n"
     "         {marked} marked, in no flow {skipped}{bytes:.0}"},
    {"flows",
     "Flows    {active} of {capacity} in the table, {pending} pending, ended {ended}{begun:.0}"},
    {"events", "Events   {total}, lost {lost}, subscribers {subscribers}"},
    {"ipfix", "IPFIX    {sent} records, lost {lost}"},
}};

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

std::string counter_line(std::string_view layout, const RpcValue& counters) {
  fmt::dynamic_format_arg_store<fmt::format_context> named;
  std::string others;
  for (const auto& counter : counters.items()) {
    const std::string& name = counter.key();
    const std::string value =
        counter.value().is_object() ? itemised(counter.value()) : counter.value().dump();
    named.push_back(fmt::arg(name.c_str(), value));
    if (layout.find('{' + name + '}') == std::string_view::npos &&
        layout.find('{' + name + ':') == std::string_view::npos)
      others += fmt::format(", {} {}", printable(name), value);
  }
  return fmt::vformat(layout, named) + others + '\n';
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

std::string as_percent(const RpcValue& share) {
  return fmt::format("{:.3g}%", 100 * share.get<double>());
}

std::string drift_line(const RpcValue& drift) {
  if (drift.is_null()) return "Drift    not measured: the model has no baseline; train it again\n";
  return fmt::format("Drift    {:.2f}{} over {} flows, {} unknown against {} in training\n",
                     drift.at("overall").get<double>(), drift.at("alarm") ? " (ALARM)" : "",
                     drift.at("flows").dump(), as_percent(drift.at("unknown_share")),
                     as_percent(drift.at("baseline_unknown_share")));
}

std::string limit_row(const RpcValue& row) {
  std::string name = row.at("class");
  if (row.at("true_class").is_string()) name = row["true_class"].get<std::string>() + ":" + name;
  const char* state = row.at("upper") <= row.at("limit") ? "kept" : "too early to tell";
  if (!row.value("checked", true)) state = "NOT CHECKED";
  return fmt::format(
      kLimitColumns,
      fmt::format("{}({})", row.at("rate") == "far" ? "FAR" : "FDR", printable(name)),
      as_percent(row.at("limit")), row.at("errors").dump(), row.at("flows").dump(),
      as_percent(row.at("seen")),
      as_percent(row.at("lower")) + " to " + as_percent(row.at("upper")),
      row.at("broken") ? "BROKEN" : state);
}

std::string audited_rates(const RpcValue& audit) {
  std::string view;
  if (!audit.at("limits").empty())
    view =
        fmt::format(kLimitColumns, "rate", "limit", "errors", "flows", "seen", "interval", "state");
  for (const RpcValue& row : audit.at("limits")) view += limit_row(row);
  const auto unchecked = std::ranges::count_if(
      audit.at("limits"), [](const RpcValue& row) { return !row.value("checked", true); });
  if (unchecked > 0) {
    view += fmt::format(
        "  NOT CHECKED: {} of {} limits, since {}\n", unchecked, audit["limits"].size(),
        audit.at("labelled") == 0 ? "no flow has been labelled yet"
                                  : "the source of the labels does not know their classes");
  }
  const std::vector<std::string> suspended = audit.at("suspended");
  if (!suspended.empty())
    view += printable(fmt::format("  SUSPENDED: {}", fmt::join(suspended, ", "))) + '\n';
  return view;
}

std::string audit_line(const RpcValue& audit) {
  if (audit.at("one_in") == 0) return "Audit    off\n";
  return fmt::format("Audit    1 flow in {}, {} sampled, {} unlabelled, takers {}{}\n",
                     audit.at("one_in").dump(), audit.at("sampled").dump(),
                     as_percent(audit.at("unlabelled_share")), audit.at("takers").dump(),
                     audit.at("limits").empty() ? "; the model has no limits to check" : "");
}

std::string shadow_lines(const RpcValue& shadow) {
  if (shadow.is_null()) return "";
  return fmt::format("Shadow   model {} ({}) agrees on {} of {} flows, {} skipped\n{}",
                     text_in(shadow.at("model"), "id"), text_in(shadow.at("model"), "source"),
                     as_percent(shadow.at("agreement")), count_in(shadow, "compared"),
                     count_in(shadow, "skipped"), audited_rates(shadow.at("audit")));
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
  std::string view = headline(status);
  for (const auto& [key, layout] : kCounterLines) {
    if (status.contains(key)) view += counter_line(layout, status[key]);
  }
  view += "Reloads  " + itemised(status.at("reloads")) + '\n' + drift_line(status.at("drift"));
  view += audit_line(status.at("audit")) + audited_rates(status.at("audit"));
  view += shadow_lines(status.at("shadow")) + '\n';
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
  const RpcValue& flows = now.at("flows");
  view += fmt::format("Flows    {} of {} in the table, {} pending, {} new/s\nBusy    ",
                      count_in(flows, "active"), count_in(flows, "capacity"),
                      count_in(flows, "pending"), with_prefix(rate("/flows/begun")));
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
                     "bytes", "class", "reason", "look", "action");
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
                     text_in(event, "class"), text_in(event, "reason"),
                     event.contains("look") ? event["look"].dump() : "", text_in(event, "action"));
}

}  // namespace flowsieve
