#include "daemon/dataplane/recorder.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace flowsieve {

void Recorder::on_verdict(FlowSlot /*slot*/, const Flow& flow, const Opening* opening) {
  ++counters_.classes[index_of(flow.verdict.class_id)].verdicts;
  ++counters_.reasons[index_of(flow.verdict.reason)];
  if (opening != nullptr) {
    const Duration delay = std::max(flow.last, time_) - flow.start;
    const auto longer = [&](Duration bound) { return delay > bound; };
    ++counters_.verdict_delays[std::ranges::count_if(kVerdictDelays, longer)];
    counters_.verdict_delay_sum += delay;
  }
  sampler_.on_verdict(flow);
  stage(flow, std::nullopt);
}

void Recorder::on_end(FlowSlot /*slot*/, const Flow& flow, EndReason reason) {
  sampler_.on_end(flow);
  stage(flow, reason);
}

inline void Recorder::stage(const Flow& flow, std::optional<EndReason> end) {
  FlowEvent& event = staged_[staged_count_++];
  event.flow = flow;
  event.lost_before = 0;
  event.action = policy_->action_for(flow);
  event.end = end;
  if (staged_count_ == staged_.size()) push_staged();
}

void Recorder::push_staged() {
  std::span<const FlowEvent> left(staged_.data(), std::exchange(staged_count_, 0));
  counters_.events += left.size();
  staged_.front().lost_before = unreported_losses_;
  for (;;) {
    const unsigned pushed = ring_.push(left);
    if (pushed > 0) unreported_losses_ = 0;
    left = left.subspan(pushed);
    if (left.empty() || !waits_) break;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  unreported_losses_ += left.size();
  counters_.events_lost += left.size();
}

}  // namespace flowsieve
