#include "daemon/config/settings.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sched.h>
#include <sys/utsname.h>

#include "daemon/config/notation.h"
#include "io/events/protocol.h"
#include "io/system/errors.h"
#include "io/system/input_file.h"

namespace flowsieve {
namespace {

constexpr std::size_t kLargestConfiguration = 4 << 20;
constexpr std::uint32_t kGreatestCapacity = 1U << 30;
constexpr std::string_view kOff = "off";

bool is_off(const Field& field) {
  return field.is_false() || (field.is_text() && field.text() == kOff);
}

std::optional<Endpoint> read_listener(const Field& field) {
  if (is_off(field)) return std::nullopt;
  return field.parsed(parse_endpoint, "an address and a port, such as 127.0.0.1:9477, or off");
}

std::optional<Endpoint> read_collector(const Field& field) {
  if (is_off(field)) return std::nullopt;
  const auto parse = [](const std::string& text) {
    const std::optional<Endpoint> endpoint = parse_endpoint(text);
    return endpoint && endpoint->port != 0 ? endpoint : std::nullopt;
  };
  return field.parsed(parse, "an address and a port, such as 192.0.2.9:4739, or off");
}

void attach(DataplaneOptions& options, Attachment attachment, const Field& field) {
  options.attachment = attachment;
  options.inputs.clear();
  for (const Field& item : field.items()) {
    std::ranges::copy(split_ports(item.text()), std::back_inserter(options.inputs));
  }
  const std::size_t count = options.inputs.size();
  if (attachment == Attachment::kBridge && count != 2)
    field.expected("two ports, such as eth1,eth2");
  if (count == 0) field.expected("a port");
  if (std::set(options.inputs.begin(), options.inputs.end()).size() != count) {
    field.expected("each port once");
  }
}

void read_timeouts(const Field& field, Timeouts& timeouts) {
  field.allow_keys({"udp", "tcp_opening", "tcp_established", "tcp_closed"});
  const auto read = [&](std::string_view key, Duration& timeout) {
    const auto longest = std::chrono::floor<std::chrono::seconds>(kLongestTimeout).count();
    if (const auto seconds = field.find(key))
      timeout = std::chrono::seconds(seconds->whole(1, longest));
  };
  read("udp", timeouts.udp);
  read("tcp_opening", timeouts.tcp_opening);
  read("tcp_established", timeouts.tcp_established);
  read("tcp_closed", timeouts.tcp_closed);
}

void read_flow_table(const Field& field, Settings& settings) {
  field.allow_keys({"capacity", "pending", "remembered", "timeouts", "interim"});
  DataplaneOptions& options = settings.dataplane;
  if (const auto remembered = field.find("remembered"))
    settings.remembered_flows = remembered->whole(VerdictMemory::kBlock, kGreatestCapacity);
  if (const auto capacity = field.find("capacity")) {
    options.flows = capacity->whole(std::uint64_t{4} * kMaxWorkers, kGreatestCapacity);
  }
  const auto pending = field.find("pending");
  options.pending_flows = pending ? pending->whole(kMaxWorkers, options.flows) : options.flows / 4;
  if (const auto timeouts = field.find("timeouts")) read_timeouts(*timeouts, options.timeouts);
  if (const auto seconds = field.find("interim"))
    options.interim_period = std::chrono::seconds(seconds->whole(1, 3600));
}

void read_dataplane(const Field& field, DataplaneOptions& options) {
  field.allow_keys({"cpus", "idle", "steering", "mtu", "extra_buffers", "eal"});
  if (const auto cpus = field.find("cpus")) {
    for (const Field& cpu : cpus->items()) options.cpus.push_back(cpu.whole(0, CPU_SETSIZE - 1));
  }
  if (const auto idle = field.find("idle")) options.idle = idle->choice(kIdles);
  if (const auto steering = field.find("steering")) options.steering = steering->choice(kSteers);
  if (const auto mtu = field.find("mtu")) options.mtu = mtu->whole(576, 16'000);
  if (const auto extra = field.find("extra_buffers"))
    options.extra_buffers = extra->whole(0, 1U << 24);
  if (const auto words = field.find("eal")) {
    for (const Field& word : words->items()) options.eal.push_back(word.text());
  }
}

// Flags take the same way as the file, as a second document whose paths start elsewhere.
class SettingsReader {
 public:
  SettingsReader(Settings& settings, std::string key_prefix, std::filesystem::path folder)
      : settings_(settings), prefix_(std::move(key_prefix)), folder_(std::move(folder)) {}

  void read_shared_keys(const Field& root) const {
    const auto find = [&](const char* key) { return root.find(prefix_ + key); };
    if (const auto tap = find("tap")) attach(settings_.dataplane, Attachment::kTap, *tap);
    if (const auto bridge = find("bridge")) {
      if (find("tap")) bridge->fail("give either this or \"tap\"");
      attach(settings_.dataplane, Attachment::kBridge, *bridge);
    }
    if (const auto workers = find("workers"))
      settings_.dataplane.workers = workers->whole(1, kMaxWorkers);
    if (const auto model = find("model")) settings_.model = path(*model);
    if (const auto log = find("log")) settings_.service.log = is_off(*log) ? "" : path(*log);
    if (const auto socket = find("socket"))
      settings_.service.socket = is_off(*socket) ? "" : path(*socket);
    if (const auto metrics = find("metrics")) settings_.service.metrics = read_listener(*metrics);
    if (const auto ipfix = find("ipfix")) settings_.service.ipfix = read_collector(*ipfix);
    if (const auto probe = find("probe")) settings_.service.probe = probe->text();
  }

  void read_audit(const Field& field) const {
    field.allow_keys({"one_in", "socket", "group"});
    settings_.dataplane.sample_one_in = field.at("one_in").whole(1, 1'000'000);
    if (const auto socket = field.find("socket"))
      settings_.service.audit_socket = is_off(*socket) ? std::string(kOff) : path(*socket);
    if (const auto group = field.find("group")) settings_.service.audit_group = group->text();
  }

 private:
  std::string path(const Field& field) const {
    return field.text() == "-" ? field.text() : (folder_ / field.text()).string();
  }

  Settings& settings_;
  std::string prefix_;
  std::filesystem::path folder_;
};

nlohmann::json parse_configuration(const std::string& path) {
  InputFile file(path);
  if (file.fill(kLargestConfiguration + 1)) {
    throw BadField(fmt::format("larger than {} MiB", kLargestConfiguration >> 20));
  }
  const std::string text(file.buffered().begin(), file.buffered().end());
  if (text.find('\0') != std::string::npos) throw BadField("not text in UTF-8; save it as that");
  return parse_json(text);
}

void read_configuration(const std::string& path, Settings& settings) {
  const nlohmann::json document = parse_configuration(path);
  const Field root(document);
  root.allow_keys({"tap", "bridge", "model", "workers", "log", "socket", "metrics", "policy",
                   "flows", "dataplane", "ipfix", "probe", "audit", "$schema"});
  const SettingsReader reader(settings, "", std::filesystem::path(path).parent_path());
  reader.read_shared_keys(root);
  if (const auto audit = root.find("audit")) reader.read_audit(*audit);
  if (const auto policy = root.find("policy")) settings.policy = read_policy(*policy);
  if (const auto flows = root.find("flows")) read_flow_table(*flows, settings);
  if (const auto dataplane = root.find("dataplane")) read_dataplane(*dataplane, settings.dataplane);
}

void read_flags(const Flags& flags, Settings& settings) {
  nlohmann::json document = nlohmann::json::object();
  const auto put = [&](const char* key, const auto& value) {
    if (value) document[key] = *value;
  };
  if (!flags.tap.empty()) document["--tap"] = flags.tap;
  put("--bridge", flags.bridge);
  put("--workers", flags.workers);
  put("--model", flags.model);
  put("--log", flags.log);
  put("--socket", flags.socket);
  put("--metrics", flags.metrics);
  put("--ipfix", flags.ipfix);
  put("--probe", flags.probe);
  SettingsReader(settings, "--", {}).read_shared_keys(Field(document));
  if (flags.read.empty()) return;
  settings.dataplane.attachment = Attachment::kRead;
  settings.dataplane.inputs = flags.read;
}

// The defaults that follow from other settings.
void complete(Settings& settings) {
  ServiceOptions& service = settings.service;
  DataplaneOptions& dataplane = settings.dataplane;
  if (utsname host{}; service.probe.empty() && uname(&host) == 0) service.probe = host.nodename;
  if (!service.ipfix) dataplane.interim_period = {};
  if (service.audit_socket == kOff) {
    service.audit_socket.clear();
  } else if (dataplane.sample_one_in != 0 && service.audit_socket.empty() &&
             !service.socket.empty()) {
    service.audit_socket = std::filesystem::path(service.socket).replace_filename("audit.sock");
  }
  if (dataplane.attachment == Attachment::kRead) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  if (const char* folder = std::getenv("STATE_DIRECTORY")) {
    service.state = std::filesystem::path(folder) / "";
  } else if (!service.socket.empty()) {
    service.state = service.socket + '.';
  }
}

}  // namespace

Settings read_settings(const Flags& flags) {
  Settings settings{.file = flags.config};
  settings.dataplane.interim_period = std::chrono::minutes{1};
  if (flags.read.empty()) {
    settings.service = {.socket = kDefaultSocket, .metrics = parse_endpoint("127.0.0.1:9477")};
  }
  try {
    if (!flags.config.empty()) read_configuration(flags.config, settings);
  } catch (const BadField& fault) {
    throw std::runtime_error(fmt::format("{}: {}", flags.config, fault.what()));
  }
  try {
    read_flags(flags, settings);
  } catch (const BadField& fault) {
    throw ExitError(kWrongUsage, fault.what());
  }
  complete(settings);
  const DataplaneOptions& options = settings.dataplane;
  if (!options.cpus.empty() && options.cpus.size() < options.workers) {
    throw std::runtime_error(
        fmt::format("{}: dataplane.cpus: expected a CPU for each of {} workers", flags.config,
                    options.workers));
  }
  return settings;
}

}  // namespace flowsieve
