#pragma once

#include <algorithm>

#include "core/flow/table.h"

namespace flowsieve {

// Finds the long flows that are due an interim record. It goes round the table once a period at an
// even pace, so that a million of them never come at once.
class InterimSweep {
 public:
  // A period of zero turns it off.
  explicit InterimSweep(Duration period) : period_(period) {}

  // Looks at up to `budget` entries, and says whether more are due.
  bool advance(const FlowTable& table, Instant now, Time time, FlowSlot budget, auto report) {
    if (now < next_step_) return false;
    if (hand_ == 0) round_began_ = now;
    const auto due = static_cast<FlowSlot>(
        std::min<std::int64_t>(kSteps, 1 + (now - round_began_) * kSteps / period_) *
        table.slot_end() / kSteps);
    const FlowSlot end = std::clamp(due, hand_ + 1, hand_ + budget);
    for (; hand_ < std::min(end, table.slot_end()); ++hand_) {
      const FlowEntry& flow = table[hand_];
      if (flow.live() && !flow.pending() && !flow.tcp.closed() && time - flow.last < 2 * period_ &&
          time - table.remainder(hand_).start >= period_) {
        report(table.flow(hand_));
      }
    }
    if (hand_ < due) return true;
    next_step_ = now + period_ / kSteps;
    if (hand_ >= table.slot_end()) {
      hand_ = 0;
      next_step_ = round_began_ + period_;
    }
    return false;
  }

 private:
  static constexpr std::int64_t kSteps = 1024;

  Duration period_;
  Instant next_step_ = period_ == Duration::zero() ? Instant::max() : Instant::min();
  Instant round_began_;
  FlowSlot hand_ = 0;
};

}  // namespace flowsieve
