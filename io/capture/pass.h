#pragma once

#include <functional>

#include "core/pipeline/pipeline.h"
#include "io/capture/replay.h"

namespace flowsieve {

using ReportProgress =
    std::function<void(std::optional<double> share_done, const PipelineCounters&)>;

// Sends all of a replay through a pipeline on this thread, and ends every flow. `after_burst` sees
// each burst's frames and outcomes.
template <typename AfterBurst>
void run_pass(Replay& replay, Pipeline& pipeline, std::size_t burst_size,
              const ReportProgress& report, AfterBurst after_burst) {
  constexpr unsigned kBurstsBetweenReports = 1024;
  for (unsigned bursts = 1;; ++bursts) {
    const auto frames = replay.next_burst(burst_size);
    if (frames.empty()) break;
    after_burst(frames, pipeline.process(frames));
    pipeline.expire(frames.back().clock, kReplayExpiryBudget);
    if (bursts % kBurstsBetweenReports == 0) report(replay.share_done(), pipeline.counters());
  }
  pipeline.flush();
}

}  // namespace flowsieve
