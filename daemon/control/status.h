#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/assurance/report.h"
#include "daemon/dataplane/options.h"
#include "daemon/dataplane/reports.h"

namespace flowsieve {

struct ModelStatus {
  std::string id;
  std::string source;
};

struct ClassStatus {
  std::string name;
  Treatment treatment;
};

struct IpfixStatus {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
};

// All that the daemon says of itself at one moment, to `status` and to Prometheus alike.
struct Status {
  std::chrono::system_clock::time_point started;
  Attachment attachment = Attachment::kNone;
  Mode mode = Mode::kObserve;
  bool enforcing = false;  // on the wire
  std::vector<std::string> warnings;
  ModelStatus model;
  std::optional<ModelStatus> previous_model;
  std::vector<ClassStatus> classes;  // by id
  Snapshot snapshot;
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  bool last_reload_succeeded = true;
  std::uint64_t subscribers = 0;
  std::uint64_t events_lost_by_subscribers = 0;
  std::uint64_t events_lost_by_log = 0;
  std::string probe;
  std::optional<IpfixStatus> ipfix;
  AssuranceReport assurance;
};

std::string status_json(const Status& status);

// In Prometheus's text format. docs/metrics.md lists the metrics.
std::string metrics_text(const Status& status);

}  // namespace flowsieve
