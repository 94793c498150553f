// Captures as one stream of frames, and a pass of that stream through a pipeline.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "core/time.h"
#include "io/capture/capture_reader.h"
#include "io/capture/inputs.h"

namespace flowsieve {

// Makes steady time out of a capture's timestamps, which may jitter, step back or jump.
class ReplayClock {
 public:
  // A file that starts before the last one ended is another recording: no flow carries over.
  void begin_file(Time first) {
    if (first + kOverlap >= latest_) return;
    now_ += kLongerThanAnyTimeout;
    latest_ = first;
    before_step_.reset();
  }

  Instant advance(Time time) {
    if (time >= latest_ && time - latest_ <= kJitter) [[likely]] {
      now_ += time - latest_;
      latest_ = time;
      return now_;
    }
    if (abs(time - latest_) > kJitter) step_to(time);
    now_ += std::clamp(time - latest_, Duration::zero(), kLongerThanAnyTimeout);
    latest_ = std::max(latest_, time);
    return now_;
  }

 private:
  static constexpr Duration kOverlap = std::chrono::seconds{1};
  static constexpr Duration kJitter = std::chrono::seconds{10};
  static constexpr Duration kLongerThanAnyTimeout = kLongestTimeout + std::chrono::seconds{1};

  // Coming back from a stray timestamp in the past is no time passing.
  void step_to(Time time) {
    if (before_step_ && abs(time - *before_step_) <= kJitter) {
      std::swap(latest_, *before_step_);
    } else if (time < latest_) {
      before_step_ = std::exchange(latest_, time);
    }
  }

  Instant now_;
  Time latest_;
  std::optional<Time> before_step_;
};

// For a pipeline that reads captures: its table grows, so that no flow is evicted or skipped.
PipelineOptions replay_options();

// Its seed is fixed, so that a crowded one forgets the same flows at each run.
std::shared_ptr<VerdictMemory> replay_memory();

// What to give `Pipeline::expire` after a burst: more than the flows that a burst can begin.
inline constexpr std::size_t kReplayExpiryBudget = 2 * kMaxBurst;

// Captures, one after another, as one stream of frames. A bad file does not stop the others.
class Replay {
 public:
  Replay(std::vector<Input> captures, Warn warn);

  // Empty at the end. The frames come from one file, and are valid until the next call.
  std::span<const Frame> next_burst(std::size_t limit = kMaxBurst);

  // Call once the results are out. Throws what kept any file from being read to its end.
  void throw_failures() const;

  // Where the last burst came from.
  const Input& current() const { return captures_[next_ - 1]; }

  // Between 0 and 1; unknown for a pipe.
  std::optional<double> share_done() const;

 private:
  std::size_t read(std::span<Frame> frames);
  void close_file();

  std::vector<Input> captures_;
  Warn warn_;
  std::size_t next_ = 0;
  std::optional<CaptureReader> reader_;
  ReplayClock clock_;
  std::array<Frame, kMaxBurst> frames_;
  std::vector<std::string> failures_;
  std::uint64_t total_size_ = 0;
  std::uint64_t size_done_ = 0;
};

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
