// The daemon's configuration. docs/configuration.md describes each key.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/flow/flow.h"
#include "core/policy/policy.h"
#include "daemon/dataplane/options.h"
#include "io/json/field.h"

namespace flowsieve {

struct PolicySettings {
  Mode mode = Mode::kObserve;
  std::map<std::string, Treatment> classes;
  Exemptions exemptions;
  bool trust_shipped_model = false;

  friend bool operator==(const PolicySettings&, const PolicySettings&) = default;
};

// Where the daemon listens and writes. An empty one is not used.
struct ServiceOptions {
  std::string log;
  std::string socket;
  std::optional<Endpoint> metrics;
  std::optional<Endpoint> ipfix;
  std::string audit_socket;
  std::string audit_group;  // that may open it
  std::string state;        // the start of the path of each file that outlives the daemon
  std::string probe;        // the daemon's name in all of these

  std::string state_file(const std::string& name) const {
    return state.empty() ? "" : state + name;
  }

  friend bool operator==(const ServiceOptions&, const ServiceOptions&) = default;
};

struct Settings {
  std::string file;   // that they came from, if any
  std::string model;  // empty for the shipped one
  PolicySettings policy;
  DataplaneOptions dataplane;
  std::uint32_t remembered_flows = VerdictMemory::kDefaultCapacity;
  ServiceOptions service;
};

// The command line, whose values override the file's.
struct Flags {
  std::string config;
  std::vector<std::string> tap;
  std::optional<std::string> bridge;
  std::vector<std::string> read;
  std::optional<std::string> model;
  std::optional<unsigned> workers;
  std::optional<std::string> log;
  std::optional<std::string> socket;
  std::optional<std::string> metrics;
  std::optional<std::string> ipfix;
  std::optional<std::string> probe;
};

// Throws one line that names the file, the key, and what was expected there.
Settings read_settings(const Flags& flags);

PolicySettings read_policy(const Field& field);
Prefix read_prefix(const Field& field);

}  // namespace flowsieve
