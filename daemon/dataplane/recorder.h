#pragma once

#include <array>

#include "daemon/dataplane/reports.h"
#include "daemon/dataplane/ring.h"
#include "daemon/dataplane/sampler.h"

namespace flowsieve {

// Counts one worker's verdicts, and passes its flows' events to the thread that writes them.
class Recorder final : public FlowSink {
 public:
  Recorder(WorkerCounters& counters, Sampler& sampler) : counters_(counters), sampler_(sampler) {}

  void use(const Policy& policy) { policy_ = &policy; }

  // A full ring loses events, unless there is no traffic to hold up.
  void wait_when_full() { waits_ = true; }

  // A verdict that comes by a timeout came no sooner than this.
  void set_time(Time time) { time_ = time; }

  void on_verdict(FlowSlot slot, const Flow& flow, const Opening* opening) override;
  void on_end(FlowSlot slot, const Flow& flow, EndReason reason) override;
  void on_sample(const Flow& flow, const Frame& frame, Direction direction) override {
    sampler_.on_packet(flow, frame, direction);
  }

  // It goes in line with the events, so that it cannot pass its flow's end. If the ring is full,
  // the next record makes up for it.
  void on_interim(const Flow& flow) {
    const FlowEvent event{.flow = flow, .interim = true};
    ring_.push({&event, 1});
  }

  void publish() {
    if (staged_count_ > 0) push_staged();
  }

  // For the one thread that reads.
  unsigned take(std::span<FlowEvent> events) { return ring_.pop(events); }

 private:
  static constexpr unsigned kRingSize = 1U << 16;

  void stage(const Flow& flow, std::optional<EndReason> end);
  void push_staged();

  WorkerCounters& counters_;
  Sampler& sampler_;
  const Policy* policy_ = nullptr;
  Time time_;
  bool waits_ = false;
  std::uint32_t unreported_losses_ = 0;
  std::size_t staged_count_ = 0;
  std::array<FlowEvent, kMaxBurst> staged_;
  Ring<FlowEvent, Writers::kOne> ring_{kRingSize};
};

}  // namespace flowsieve
