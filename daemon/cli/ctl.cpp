#include "daemon/cli/ctl.h"

#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/cli/ctl_views.h"
#include "daemon/cli/progress.h"

namespace flowsieve {
namespace {

bool wants_table(const CtlOptions& options) {
  return options.format.empty() ? isatty(STDOUT_FILENO) != 0 : options.format == "table";
}

void print_event(const RpcValue& event, bool as_table) {
  fmt::print("{}", as_table ? event_row(event) : event.dump() + '\n');
}

void change_daemon(const CtlOptions& options, std::string_view method, const RpcValue& parameters) {
  const RpcValue answer = ControlClient(options.socket).call(method, parameters);
  for (const RpcValue& warning : answer.at("warnings")) warn(warning);
  fmt::print("{}\n", wants_table(options) ? in_force_view(answer) : answer.dump());
}

bool selected(const RpcValue& event, const CtlOptions& options) {
  return (!options.class_name || event.at("class") == *options.class_name) &&
         (!options.event_type || event.at("event_type") == *options.event_type);
}

}  // namespace

void ctl_status(const CtlOptions& options) {
  const RpcValue status = ControlClient(options.socket).call("status");
  fmt::print("{}", wants_table(options) ? status_view(status) : status.dump(2) + '\n');
}

void ctl_flows(const CtlOptions& options) {
  RpcValue query;
  if (options.class_name) query["class"] = *options.class_name;
  if (options.protocol) query["proto"] = *options.protocol;
  if (options.address) query["address"] = *options.address;
  if (options.port) query["port"] = *options.port;
  const bool as_table = wants_table(options);
  ControlClient client(options.socket);
  for (std::uint64_t left = options.count; left > 0;) {
    query["limit"] = std::min<std::uint64_t>(left, kLargestFlowPage / 10);
    const RpcValue page = client.call("flows", query);
    if (as_table && left == options.count) fmt::print("{}", event_header());
    for (const RpcValue& flow : page.at("flows")) print_event(flow, as_table);
    left = page.at("next").is_null() ? 0 : left - page["flows"].size();
    query["cursor"] = page["next"];
  }
}

void ctl_watch(const CtlOptions& options) {
  ControlClient client(options.socket);
  if (options.class_name)
    client.call("flows", {{"class", *options.class_name}, {"limit", 1}});  // or throws
  client.call("subscribe");
  const bool as_table = wants_table(options);
  if (as_table) fmt::print("{}", event_header());
  std::optional<std::uint64_t> last;
  for (std::uint64_t left = options.count; left > 0;) {
    if (!client.has_line()) std::fflush(stdout);
    const std::optional<RpcValue> event = client.next_event();
    if (!event) break;
    const std::uint64_t sequence = event->at("seq");
    if (last && sequence != *last + 1)
      warn(fmt::format("{} events were lost", sequence - *last - 1));
    last = sequence;
    if (!selected(*event, options)) continue;
    print_event(*event, as_table);
    --left;
  }
}

// The daemon runs in another folder.
void ctl_reload(const CtlOptions& options) {
  RpcValue parameters = RpcValue::object();
  if (!options.argument.empty())
    parameters["model"] = std::filesystem::absolute(options.argument).string();
  change_daemon(options, "reload", parameters);
}

void ctl_rollback(const CtlOptions& options) {
  change_daemon(options, "rollback", RpcValue::object());
}

void ctl_mode(const CtlOptions& options) {
  change_daemon(options, "set_mode", {{"mode", options.argument}});
}

}  // namespace flowsieve
