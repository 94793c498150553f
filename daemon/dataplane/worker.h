// One thread's share of the traffic: its queues, its flows and its counters. Other threads reach it
// only through its rings and its mailbox.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "daemon/dataplane/burst.h"
#include "daemon/dataplane/enforcer.h"
#include "daemon/dataplane/interim_sweep.h"
#include "daemon/dataplane/limiter.h"
#include "daemon/dataplane/mailbox.h"
#include "daemon/dataplane/plan.h"
#include "daemon/dataplane/port.h"
#include "daemon/dataplane/recorder.h"
#include "daemon/dataplane/steering.h"

namespace flowsieve {

class Worker;
using Workers = std::vector<std::unique_ptr<Worker>>;

class Worker {
 public:
  Worker(unsigned index, const DataplaneOptions& options, const Ports& ports, const Workers& all);

  // Returns after `finish`, with every flow ended.
  void run();

  // For any thread. Takes as many of the first packets as fit, all of flows that this worker owns.
  unsigned offer(Mbufs mbufs);

  // For any thread. Overrides the plan's mode from the next turn on.
  void bypass(bool on) { bypassing_ = on; }

  Mailbox& mailbox() { return mailbox_; }
  unsigned take_events(std::span<FlowEvent> events) { return recorder_.take(events); }
  Sampler& sampler() { return sampler_; }

  // The rest is for jobs in the mailbox, or for when the worker is not running.
  void use(const Plan& plan, const Limiters& limiters);
  void report(WorkerReport& report) const;
  const FlowTable& flows() const { return pipeline_.flows(); }
  bool ports_drained() const { return from_ports_ == 0; }
  bool rings_drained() const { return from_rings_ == 0; }
  void stop_receiving();
  void read_traits();      // of the ports as they are now
  void start_receiving();  // once every worker has read them, since any may be handed a packet
  void finish() { finished_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  using PacketRing = Ring<rte_mbuf*, Writers::kMany>;

  struct Queue {
    Port* port;
    std::uint16_t port_index;
    unsigned number;
  };

  bool turn();
  void rest(Clock::duration idle_for);
  Clock::time_point read_clock();
  void pulse();
  bool rings_are_crowded() const;

  bool receive(const Queue& queue);
  bool receive_handed_over();
  void parse_burst();
  void steer();
  void classify();
  void forward();
  void count_merged(const Outcome& outcome, std::optional<Drop> drop);
  void relay();
  void send_batches();
  void send(std::size_t port_index, Mbufs mbufs);
  void drop(Mbufs mbufs, Drop reason);

  const unsigned index_;
  const DataplaneOptions& options_;
  const Ports& ports_;
  const Workers& all_;
  const bool replaying_;
  std::vector<Queue> queues_;
  std::vector<Port::Traits> traits_;  // by port
  bool can_await_ports_ = true;
  bool finishes_checksums_ = false;

  const Plan* plan_ = nullptr;
  Mode mode_ = Mode::kObserve;
  Instant now_;
  Time time_;
  Duration time_offset_{};
  Instant next_pulse_;
  Instant all_alive_at_;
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
  Enforcer enforcer_{index_, options_.attachment == Attachment::kBridge, counters_};
  Pipeline pipeline_;
  InterimSweep interim_sweep_{options_.interim_period};

  PacketRing inbox_{kHandOffRingSize};   // of flows that this worker owns
  PacketRing outbox_{kHandOffRingSize};  // to be sent for workers that have no queue of their own
  alignas(64) std::atomic<Instant> last_pulse_ = Instant::max();
  alignas(64) std::atomic<bool> bypassing_ = false;
  Doorbell doorbell_;
  Mailbox mailbox_{doorbell_};
};

}  // namespace flowsieve
