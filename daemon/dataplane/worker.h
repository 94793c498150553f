// One thread's share of the traffic: its queues, its flows and its counters. Other threads reach it
// only through its rings and its mailbox.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "daemon/dataplane/enforcer.h"
#include "daemon/dataplane/options.h"
#include "daemon/dataplane/ports/doorbell.h"
#include "daemon/dataplane/ports/port.h"
#include "daemon/dataplane/ports/steering.h"
#include "daemon/dataplane/recorder.h"

namespace flowsieve {

// How the control thread reaches what a worker owns: it sends a job, which the worker runs between
// two bursts. An answered job is thus also a quiescent point.
class Mailbox {
 public:
  // Does a bounded step of work, and says whether that was the last. Must not allocate or throw.
  using Job = std::function<bool()>;

  explicit Mailbox(Doorbell& worker) : worker_(worker) {}

  // For the control thread. The job must live until `await` returns.
  void post(const Job& job) {
    job_.store(&job, std::memory_order_release);
    worker_.ring();
  }

  void await() {
    for (answered_.arm(); job_.load(std::memory_order_acquire) != nullptr; answered_.arm()) {
      answered_.sleep(std::chrono::seconds{1});
    }
    answered_.disarm();
  }

  // For the worker. Says whether there was a job.
  bool answer() {
    const Job* job = job_.load(std::memory_order_acquire);
    if (job == nullptr) return false;
    if ((*job)()) {
      job_.store(nullptr, std::memory_order_release);
      answered_.ring();
    }
    return true;
  }

 private:
  Doorbell& worker_;
  std::atomic<const Job*> job_ = nullptr;
  Doorbell answered_;
};

class Worker;
using Workers = std::vector<std::unique_ptr<Worker>>;

class Worker {
 public:
  Worker(unsigned index, const DataplaneOptions& options, const PipelineOptions& pipeline,
         const Ports& ports, const Workers& all);

  // Returns after `finish`, with every flow ended.
  void run();

  // For any thread. Overrides the plan's mode from the next turn on.
  void bypass(bool on) { bypassing_ = on; }

  Mailbox& mailbox() { return mailbox_; }
  unsigned take_events(std::span<FlowEvent> events) { return recorder_.take(events); }
  Sampler& sampler() { return sampler_; }

  // The rest is for jobs in the mailbox, or for when the worker is not running.
  void use(const Plan& plan, const Limiters& limiters, ShadowPool* shadow_pool);
  void report(WorkerReport& report) const;
  const FlowTable& flows() const { return pipeline_.flows(); }
  bool ports_drained() const { return from_ports_ == 0; }
  bool rings_drained() const { return from_rings_ == 0; }
  void start_receiving();
  void stop_receiving();
  void finish() { finished_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Queue {
    Port* port;
    std::uint16_t port_index;
    unsigned number;
  };

  // These say whether they found work.
  bool turn();
  bool receive(const Queue& queue, Burst& burst);
  bool receive_steered(Burst& burst);
  bool sweep();

  void steer(Burst& burst);
  void classify(Burst& burst);
  void enforce(Burst& burst);
  void transmit(Burst& burst);
  void transmit_for_others(Burst& burst);

  Instant next_arrival(const Queue* but) const;
  void send_batches();
  void hand_over(Mbufs mbufs, Worker& to, SharedRing<rte_mbuf*>& ring);
  void drop(Mbufs mbufs, Drop reason);
  bool rings_are_crowded() const;

  Clock::time_point read_clock();
  void heartbeat();
  void sleep(Clock::duration idle_for);

  const unsigned index_;
  const DataplaneOptions& options_;
  const Ports& ports_;
  const Workers& all_;
  const bool live_ = ports_.front()->traits().live;
  const bool steers_ = options_.workers > 1 && !ports_.front()->traits().steered;
  const bool stamped_ =
      std::ranges::any_of(ports_, [](const auto& port) { return port->traits().stamped; });
  const bool bridging_ = options_.attachment == Attachment::kBridge;
  std::vector<Queue> queues_;
  bool ports_notify_ = true;

  const Plan* plan_ = nullptr;
  Mode mode_ = Mode::kObserve;
  Now now_;
  Instant flow_clock_;      // of the pipeline; behind `now_` while stamped packets wait
  Duration time_offset_{};  // from the steady clock to the time of day
  Instant next_heartbeat_;
  std::size_t from_ports_ = 0;  // packets in this turn
  std::size_t from_rings_ = 0;
  bool finished_ = false;

  Burst burst_;
  std::array<Batch, 2> outgoing_;  // by port
  std::vector<Batch> to_others_;   // by worker
  Steering steering_;
  WorkerCounters counters_;
  Sampler sampler_{counters_, options_.sample_one_in != 0};
  Recorder recorder_{counters_, sampler_};
  Enforcer enforcer_{index_, bridging_, counters_};
  Pipeline pipeline_;
  InterimSweep interim_sweep_{options_.interim_period};

  SharedRing<rte_mbuf*> inbox_{kHandOffRingSize};   // of flows that this worker owns
  SharedRing<rte_mbuf*> outbox_{kHandOffRingSize};  // to send for workers without a transmit queue
  alignas(64) std::atomic<Instant> last_heartbeat_ = Instant::max();
  // Of the first worker, which reads all stamped ports: it has handed on what arrived before this.
  alignas(64) std::atomic<Instant> read_until_;
  alignas(64) std::atomic<bool> bypassing_ = false;
  Doorbell doorbell_;
  Mailbox mailbox_{doorbell_};
};

}  // namespace flowsieve
