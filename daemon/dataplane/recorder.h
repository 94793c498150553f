#pragma once

#include <algorithm>
#include <array>

#include "core/flow/table.h"
#include "daemon/dataplane/ports/ring.h"
#include "daemon/dataplane/reports.h"
#include "daemon/dataplane/sampler.h"

namespace flowsieve {

// Counts one worker's verdicts, and passes its flows' events to the thread that writes them.
class Recorder final : public FlowSink {
 public:
  Recorder(WorkerCounters& counters, Sampler& sampler) : counters_(counters), sampler_(sampler) {}

  void use(const Policy& policy) { policy_ = &policy; }

  // For when there is no traffic to hold up. Otherwise a full ring loses events.
  void wait_when_full() { waits_ = true; }

  // The time of day, for the delay of a verdict that a timeout brings.
  void set_time(Time time) { time_ = time; }

  void on_verdict(FlowSlot slot, const Flow& flow, const Opening* opening) override;
  void on_end(FlowSlot slot, const Flow& flow, EndReason reason) override;
  void on_sample(const Flow& flow, const Frame& frame, Direction direction) override {
    sampler_.on_packet(flow, frame, direction);
  }
  void on_trial(const Flow& flow, const Opening* opening) override {
    sampler_.on_trial(flow, opening);
  }

  // It shares the ring with the events, so that it cannot overtake its flow's end. If the ring is
  // full, the next record makes up for it.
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
  Ring<FlowEvent> ring_{kRingSize};
};

// Finds the long flows that are due an interim record. It goes round the table once a period at an
// even pace, so that a million of them never come at once.
class InterimSweep {
 public:
  // A period of zero turns it off.
  explicit InterimSweep(Duration period) : period_(period) {}

  // Looks at up to `budget` entries, and says whether more are due.
  bool advance(const FlowTable& table, Instant now, Time time, FlowSlot budget, auto report) {
    if (now < next_step_) return false;
    if (cursor_ == 0) round_began_ = now;
    const auto due = static_cast<FlowSlot>(
        std::min<std::int64_t>(kSteps, 1 + (now - round_began_) * kSteps / period_) *
        table.slot_end() / kSteps);
    const FlowSlot end = std::clamp(due, cursor_ + 1, cursor_ + budget);
    for (; cursor_ < std::min(end, table.slot_end()); ++cursor_) {
      const FlowEntry& flow = table[cursor_];
      if (flow.live() && !flow.pending() && !flow.tcp.closed() && time - flow.last < 2 * period_ &&
          time - table.remainder(cursor_).start() >= period_) {
        report(table.flow(cursor_));
      }
    }
    if (cursor_ < due) return true;
    next_step_ = now + period_ / kSteps;
    if (cursor_ >= table.slot_end()) {
      cursor_ = 0;
      next_step_ = round_began_ + period_;
    }
    return false;
  }

 private:
  static constexpr std::int64_t kSteps = 1024;

  Duration period_;
  Instant next_step_ = period_ == Duration::zero() ? Instant::max() : Instant::min();
  Instant round_began_;
  FlowSlot cursor_ = 0;
};

}  // namespace flowsieve
