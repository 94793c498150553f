#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "io/capture/capture_reader.h"
#include "io/capture/inputs.h"
#include "io/capture/replay_clock.h"

namespace flowsieve {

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

}  // namespace flowsieve
