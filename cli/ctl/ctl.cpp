#include "cli/ctl/ctl.h"

#include <charconv>
#include <filesystem>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "cli/ctl/views.h"
#include "cli/reports/progress.h"
#include "io/system/printable.h"

namespace flowsieve {
namespace {

bool on_terminal() {
  static const bool kAnswer = isatty(STDOUT_FILENO) != 0;
  return kAnswer;
}

bool wants_table(const CtlOptions& options) {
  return options.format.empty() ? on_terminal() : options.format == "table";
}

// JSON does not escape DEL and the C1 controls, which a terminal would act on.
void print_json(std::string_view text) {
  fmt::print("{}\n", on_terminal() ? printable(text, Newlines::kKeep) : text);
}

void print_event(std::string_view event, bool as_table) {
  if (as_table) {
    fmt::print("{}", event_row(RpcValue::parse(event)));
  } else {
    print_json(event);
  }
}

// Finds the text of each flow in a page. Making a value of each and printing that would take three
// times as long, and would respell its numbers.
class FlowPageReader {
 public:
  explicit FlowPageReader(std::string_view page) : in_(std::string(page)) {
    RpcValue::sax_parse(in_, this);
  }

  std::vector<std::string_view> flows;
  std::optional<std::uint64_t> next;  // the cursor of the next page

  // The rest is for the parser.
  bool start_object(std::size_t /*size*/) {
    if (++depth_ == kFlowDepth) start_ = position() - 1;
    return true;
  }
  bool end_object() {
    if (depth_-- == kFlowDepth) flows.push_back(in_.view().substr(start_, position() - start_));
    return true;
  }
  bool number_unsigned(std::uint64_t number) {
    if (depth_ < kFlowDepth) next = number;
    return true;
  }
  static bool null() { return true; }
  static bool boolean(const auto&... /*value*/) { return true; }
  static bool number_integer(const auto&... /*value*/) { return true; }
  static bool number_float(const auto&... /*value*/) { return true; }
  static bool string(const auto&... /*value*/) { return true; }
  static bool binary(const auto&... /*value*/) { return true; }
  static bool key(const auto&... /*name*/) { return true; }
  static bool start_array(const auto&... /*size*/) { return true; }
  static bool end_array() { return true; }
  static bool parse_error(auto /*position*/, const auto& /*token*/, const std::exception& error) {
    throw std::runtime_error(error.what());
  }

 private:
  static constexpr int kFlowDepth = 2;

  std::size_t position() { return in_.tellg(); }

  std::istringstream in_;
  int depth_ = 0;
  std::size_t start_ = 0;
};

void change_daemon(const CtlOptions& options, std::string_view method, const RpcValue& parameters) {
  const RpcValue answer = ControlClient(options.socket).call(method, parameters);
  for (const RpcValue& warning : answer.at("warnings")) warn(warning);
  wants_table(options) ? fmt::print("{}\n", in_force_view(answer)) : print_json(answer.dump());
}

// `seq` is the first member, so an event that is only passed on needs no parsing.
std::uint64_t sequence_of(std::string_view event) {
  std::uint64_t sequence = 0;
  std::from_chars(&event[event.find(':') + 1], event.end(), sequence);
  return sequence;
}

// The daemon runs in another folder.
RpcValue model_parameter(const CtlOptions& options) {
  if (options.argument.empty()) return RpcValue::object();
  return {{"model", std::filesystem::absolute(options.argument).string()}};
}

bool selected(std::string_view text, const CtlOptions& options) {
  if (!options.class_name && !options.event_type) return true;
  const RpcValue event = RpcValue::parse(text);
  return (!options.class_name || event.at("class") == *options.class_name) &&
         (!options.event_type || event.at("event_type") == *options.event_type);
}

}  // namespace

void ctl_status(const CtlOptions& options) {
  const RpcValue status = ControlClient(options.socket).call("status");
  wants_table(options) ? fmt::print("{}", status_view(status)) : print_json(status.dump(2));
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
    const std::uint64_t limit = std::min<std::uint64_t>(left, kLargestFlowPage);
    query["limit"] = limit;
    const FlowPageReader page(client.call_for_text("flows", query));
    if (as_table && left == options.count) fmt::print("{}", event_header());
    for (const std::string_view flow : page.flows) print_event(flow, as_table);
    if (!page.next) break;
    query["cursor"] = *page.next;
    left -= limit;
  }
}

void ctl_watch(const CtlOptions& options) {
  ControlClient client(options.socket);
  // This throws at a class that the daemon does not know.
  if (options.class_name) client.call("flows", {{"class", *options.class_name}, {"limit", 1}});
  client.call("subscribe");
  const bool as_table = wants_table(options);
  if (as_table) fmt::print("{}", event_header());
  std::optional<std::uint64_t> last;
  for (std::uint64_t left = options.count; left > 0;) {
    if (!client.has_line()) std::fflush(stdout);
    const std::optional<std::string_view> event = client.next_event();
    if (!event) break;
    const std::uint64_t sequence = sequence_of(*event);
    if (last && sequence != *last + 1)
      warn(fmt::format("{} events were lost", sequence - *last - 1));
    last = sequence;
    if (!selected(*event, options)) continue;
    print_event(*event, as_table);
    --left;
  }
}

void ctl_reload(const CtlOptions& options) {
  change_daemon(options, "reload", model_parameter(options));
}

void ctl_shadow(const CtlOptions& options) {
  change_daemon(options, "shadow", model_parameter(options));
}

void ctl_promote(const CtlOptions& options) {
  change_daemon(options, "promote", RpcValue::object());
}

void ctl_restore(const CtlOptions& options) {
  change_daemon(options, "restore", {{"class", options.argument}});
}

void ctl_rollback(const CtlOptions& options) {
  change_daemon(options, "rollback", RpcValue::object());
}

void ctl_mode(const CtlOptions& options) {
  change_daemon(options, "set_mode", {{"mode", options.argument}});
}

}  // namespace flowsieve
