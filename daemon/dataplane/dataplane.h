// The ports and the workers, as the rest of the daemon sees them. No DPDK type comes past here.
//
// All of it is for the control thread, unless it says otherwise. A call that asks the workers waits
// for their next turn, so it never returns while one of them is stuck.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daemon/dataplane/options.h"
#include "daemon/dataplane/reports.h"
#include "daemon/dataplane/sampler.h"

namespace flowsieve {

// A place in the workers' tables. A flow keeps its place, so one that lives through all the pages
// of a listing is in exactly one of them.
using FlowCursor = std::uint64_t;

// Every condition that is set must hold. Addresses and ports may match at either end.
struct FlowQuery {
  std::optional<ClassId> class_id;
  std::optional<Protocol> protocol;
  std::optional<Prefix> prefix;
  std::optional<std::uint16_t> port;
  FlowCursor cursor = 0;
  std::size_t limit = 100;

  bool matches(const Flow& flow) const {
    const auto& [addresses, ports, network, flow_protocol] = flow.key;
    return (!class_id || flow.verdict.class_id == *class_id) &&
           (!protocol || flow_protocol == *protocol) &&
           (!port || ports[0] == *port || ports[1] == *port) &&
           (!prefix || prefix->holds(addresses[0]) || prefix->holds(addresses[1]));
  }
};

struct FlowPage {
  std::vector<Flow> flows;
  std::optional<FlowCursor> next;  // none after the last page
};

class Dataplane {
 public:
  // Starts DPDK, which a process can do once, and opens the ports. Then it gives up the process's
  // capabilities. For a bridge of interfaces it first forks, so threads should start only later.
  explicit Dataplane(const DataplaneOptions& options);
  ~Dataplane();

  // Once it returns, no worker refers to the plan before.
  void install(Plan plan);

  // For any thread, and never waits. While it is on, workers only forward, whatever the plan says.
  void bypass(bool on);

  // To be called a few times a second. Notices ports that were lost, and takes them up again.
  void watch_ports();

  // Needs a plan. `on_end_of_input` is called by another thread, when the captures are read.
  void start(const std::function<void()>& on_end_of_input);

  // Forwards what has been received, and ends every flow. Events must be taken meanwhile.
  void stop();

  // After `stop`. Throws what kept a capture from being read to its end.
  void throw_failures() const;

  // Returns once every worker has taken a turn.
  void await_progress();

  Snapshot snapshot();
  FlowPage find_flows(const FlowQuery& query);

  // For one thread. Fills the first of `events`, and says how many.
  std::size_t take_events(std::span<FlowEvent> events);

  // For one thread at a time. Replaces the batch's content, and says whether more is waiting.
  bool take_samples(SampleBatch& batch, SampleRequest wanted);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace flowsieve
