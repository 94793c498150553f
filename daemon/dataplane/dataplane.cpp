#include "daemon/dataplane/dataplane.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "daemon/dataplane/ports/dpdk/dpdk_port.h"
#include "daemon/dataplane/ports/eal.h"
#include "daemon/dataplane/ports/replay/replay_port.h"
#include "daemon/dataplane/ports/tap/tap_port.h"
#include "daemon/dataplane/ports/xdp/xdp_bridge.h"
#include "daemon/dataplane/worker.h"
#include "io/capture/replay.h"
#include "io/system/capabilities.h"

namespace flowsieve {
namespace {

// Entries that a worker looks through in one turn, which then takes a few microseconds longer.
constexpr FlowSlot kListingStep = 256;

// A port that never runs dry is left after this many turns.
constexpr int kDrainingTurns = 512;
static_assert(kDrainingTurns * kMaxBurst > kHandOffRingSize, "a replay's queue must run dry");

bool in_kernel(const std::string& name) { return kind_of_port(name) == PortKind::kInterface; }

std::unique_ptr<BridgeSetup> bridge_setup_for(const DataplaneOptions& options) {
  const bool needed =
      options.attachment == Attachment::kBridge && std::ranges::all_of(options.inputs, in_kernel);
  return needed ? std::make_unique<BridgeSetup>(options) : nullptr;
}

void check_steering(const Port& port, const std::string& name, const DataplaneOptions& options) {
  if (options.steering == Steer::kDevice && port.traits().receive_queues != options.workers) {
    throw std::runtime_error(fmt::format(
        "{} does not have one queue for each of {} workers: leave dataplane.steering \"checked\"",
        name, options.workers));
  }
}

Ports open_ports(const DataplaneOptions& options, const BridgeSetup* bridge_setup) {
  if (bridge_setup != nullptr) return open_xdp_bridge(*bridge_setup, options);
  Ports ports;
  if (options.attachment == Attachment::kRead) {
    ports.push_back(open_replay(options));
  } else if (options.attachment == Attachment::kTap) {
    for (const std::string& name : options.inputs) {
      ports.push_back(in_kernel(name) ? open_kernel_tap(name, options)
                                      : open_dpdk_tap(name, options));
      check_steering(*ports.back(), name, options);
    }
  } else if (std::ranges::none_of(options.inputs, in_kernel)) {
    ports = open_dpdk_bridge(options);
    for (const std::size_t side : {0, 1})
      check_steering(*ports[side], options.inputs[side], options);
  } else {
    throw std::runtime_error(
        "cannot bridge an interface with a DPDK device: give two of a kind, or name the interface "
        "as a device, such as net_af_packet0,iface=NAME");
  }
  return ports;
}

PipelineOptions pipeline_options_for(const DataplaneOptions& options) {
  PipelineOptions pipeline = replay_options();  // with a secret seed
  if (options.attachment != Attachment::kRead) {
    pipeline = {.flows = options.flows / options.workers,
                .openings = options.pending_flows / options.workers,
                .hash_seed = pipeline.hash_seed};
  }
  pipeline.timeouts = options.timeouts;
  pipeline.sample_one_in = options.sample_one_in;
  return pipeline;
}

// A thread starts on the CPUs of the one that makes it, and memory comes from the node that first
// touches it.
class CpuPin {
 public:
  CpuPin(const std::vector<unsigned>& cpus, unsigned worker) {
    sched_getaffinity(0, sizeof before_, &before_);
    if (cpus.empty()) return;
    cpu_set_t one{};
    CPU_SET(cpus[worker], &one);
    checked(sched_setaffinity(0, sizeof one, &one),
            fmt::format("dataplane.cpus: cannot run on CPU {}", cpus[worker]));
  }
  ~CpuPin() { sched_setaffinity(0, sizeof before_, &before_); }
  CpuPin(const CpuPin&) = delete;
  CpuPin& operator=(const CpuPin&) = delete;

 private:
  cpu_set_t before_{};
};

}  // namespace

struct Dataplane::Parts {
  struct Installed {
    Plan plan;
    Limiters limiters;
    std::vector<std::shared_ptr<ShadowPool>> shadow_pools;  // by worker; null without a shadow
  };

  explicit Parts(DataplaneOptions chosen) : options(std::move(chosen)) {}

  // The flows in them go on being recorded, unless the shadow's looks change.
  std::vector<std::shared_ptr<ShadowPool>> shadow_pools_for(const Plan& plan) const {
    if (plan.shadow_looks && plan.shadow_looks == installed->plan.shadow_looks)
      return installed->shadow_pools;
    std::vector<std::shared_ptr<ShadowPool>> pools(options.workers);
    for (unsigned index = 0; plan.shadow_looks && index < options.workers; ++index) {
      pools[index] =
          std::make_shared<ShadowPool>(*plan.shadow_looks, options.pending_flows / options.workers,
                                       options.flows / options.workers);
    }
    return pools;
  }

  void ask(Worker& worker, const Mailbox::Job& job) const {
    worker.mailbox().post(job);
    await(worker);
  }

  // Before its start and after its end, a worker has no thread to answer for it.
  void await(Worker& worker) const {
    while (threads.empty() && worker.mailbox().answer()) continue;
    worker.mailbox().await();
  }

  // `job` takes a worker's index.
  template <typename Job>
  void ask_all(Job job) const {
    std::vector<Mailbox::Job> jobs;
    jobs.reserve(workers.size());
    for (std::size_t i = 0; i < workers.size(); ++i)
      jobs.emplace_back([=]() mutable { return job(i); });
    for (std::size_t i = 0; i < workers.size(); ++i) workers[i]->mailbox().post(jobs[i]);
    for (const auto& worker : workers) await(*worker);
  }

  void tell_all(auto action) const {
    ask_all([&](std::size_t i) {
      std::invoke(action, *workers[i]);
      return true;
    });
  }

  // Afterwards no worker holds a packet.
  // A packet may go from a port to its flow's worker, and from there to the one that sends it. Each
  // job ignores the turn in which it arrives, since that may have begun before the last step ended.
  void leave_ports() const {
    ask_all([&, turns = 0](std::size_t i) mutable {
      ++turns;
      const bool done = turns > 1 && (workers[i]->ports_drained() || turns > kDrainingTurns);
      if (done) workers[i]->stop_receiving();
      return done;
    });
    for (int hop = 0; hop < 2; ++hop) {
      ask_all([&, turns = 0](std::size_t i) mutable {
        return turns++ > 0 && workers[i]->rings_drained();
      });
    }
  }

  const DataplaneOptions options;
  std::unique_ptr<BridgeSetup> bridge_setup = bridge_setup_for(options);
  Eal eal{options};
  Ports ports = open_ports(options, bridge_setup.get());
  std::unique_ptr<const Installed> installed = std::make_unique<Installed>();
  Workers workers;
  std::vector<std::jthread> threads;
  std::size_t next_to_publish = 0;
};

Dataplane::Dataplane(const DataplaneOptions& options) : parts_(std::make_unique<Parts>(options)) {
  Parts& parts = *parts_;
  for (unsigned index = 0; index < options.workers; ++index) {
    const CpuPin pin(options.cpus, index);
    parts.workers.push_back(std::make_unique<Worker>(
        index, parts.options, pipeline_options_for(options), parts.ports, parts.workers));
  }
  // Captures are opened as they are reached, with whatever right their reader has to them.
  if (options.attachment != Attachment::kRead) drop_all_capabilities();
}

Dataplane::~Dataplane() { stop(); }

void Dataplane::install(Plan plan) {
  Limiters limiters(plan.policy, parts_->options.workers, parts_->installed->limiters);
  auto shadow_pools = parts_->shadow_pools_for(plan);
  auto next = std::make_unique<const Parts::Installed>(
      Parts::Installed{std::move(plan), std::move(limiters), std::move(shadow_pools)});
  parts_->ask_all([&](std::size_t i) {
    parts_->workers[i]->use(next->plan, next->limiters, next->shadow_pools[i].get());
    return true;
  });
  parts_->installed = std::move(next);
}

void Dataplane::bypass(bool on) {
  for (const auto& worker : parts_->workers) worker->bypass(on);
}

void Dataplane::watch_ports() {
  for (const auto& port : parts_->ports) {
    if (!port->watch()) continue;
    parts_->leave_ports();
    port->reconfigure();
    parts_->tell_all(&Worker::start_receiving);
  }
}

void Dataplane::start(const std::function<void()>& on_end_of_input) {
  for (unsigned index = 0; index < parts_->workers.size(); ++index) {
    const CpuPin pin(parts_->options.cpus, index);
    parts_->threads.push_back(start_dpdk_thread(
        fmt::format("worker-{}", index),
        [&worker = *parts_->workers[index]](const auto& /*stop*/) { worker.run(); }));
  }
  await_progress();
  for (const auto& port : parts_->ports) port->start(on_end_of_input);
}

void Dataplane::stop() {
  if (parts_->threads.empty()) return;
  for (const auto& port : parts_->ports) port->stop();
  parts_->leave_ports();
  parts_->tell_all(&Worker::finish);
  parts_->threads.clear();
}

void Dataplane::throw_failures() const {
  for (const auto& port : parts_->ports) port->throw_failures();
}

void Dataplane::await_progress() {
  parts_->tell_all([](Worker& /*worker*/) {});
}

Snapshot Dataplane::snapshot() {
  Snapshot snapshot;
  snapshot.workers.resize(parts_->workers.size());
  parts_->ask_all([&](std::size_t i) {
    parts_->workers[i]->report(snapshot.workers[i]);
    WorkerCounters& counters = snapshot.workers[i].counters;
    for (const auto& port : parts_->ports) {
      const auto [waiting, lost] = port->unsent(i);
      counters.forwarded -= waiting + lost;
      counters.dropped[index_of(Drop::kTransmit)] += lost;
    }
    return true;
  });
  for (const auto& port : parts_->ports) {
    if (auto report = port->report()) snapshot.ports.push_back(std::move(*report));
  }
  return snapshot;
}

FlowPage Dataplane::find_flows(const FlowQuery& query) {
  FlowPage page;
  page.flows.reserve(query.limit);
  auto slot = static_cast<FlowSlot>(query.cursor);
  for (FlowCursor index = query.cursor >> 32; index < parts_->workers.size(); ++index, slot = 0) {
    Worker& worker = *parts_->workers[index];
    parts_->ask(worker, [&] {
      const FlowTable& table = worker.flows();
      for (FlowSlot seen = 0; seen < kListingStep && slot < table.slot_end(); ++seen, ++slot) {
        if (!table[slot].live() || !query.matches(table.flow(slot))) continue;
        if (page.flows.size() == query.limit) {
          page.next = index << 32 | slot;
          return true;
        }
        page.flows.push_back(table.flow(slot));
      }
      return slot >= table.slot_end();
    });
    if (page.next) break;
  }
  return page;
}

bool Dataplane::take_samples(SampleBatch& batch, SampleRequest wanted) {
  batch.samples.clear();
  batch.bytes.clear();
  batch.trials.clear();
  batch.sampled_trials.clear();
  bool more = false;
  for (const auto& worker : parts_->workers) more |= worker->sampler().take(batch, wanted);
  return more;
}

std::size_t Dataplane::take_events(std::span<FlowEvent> events) {
  const Workers& workers = parts_->workers;
  std::size_t count = 0;
  for (std::size_t i = 0; i < workers.size() && count < events.size(); ++i) {
    count +=
        workers[parts_->next_to_publish++ % workers.size()]->take_events(events.subspan(count));
  }
  return count;
}

}  // namespace flowsieve
