#pragma once

#include <atomic>

#include <boost/lockfree/spsc_queue.hpp>

#include "daemon/dataplane/reports.h"
#include "daemon/dataplane/samples.h"

namespace flowsieve {

// One worker's end of the audit and of a shadow model. It only copies. What finds its queue full is
// counted and left out, and each kind has its own queue, so that none crowds out another.
class Sampler {
 public:
  Sampler(WorkerCounters& counters, bool sampling);

  void use(std::optional<WindowSpec> shadow_window) { shadow_window_ = shadow_window; }

  void on_packet(const Flow& flow, const Frame& frame, Direction direction);
  void on_verdict(const Flow& flow, const Opening* opening) {
    if (flow.sampled || shadow_window_) [[unlikely]]
      pass_on_verdict(flow, opening);
  }
  void on_end(const Flow& flow) {
    if (flow.sampled && packets_wanted()) [[unlikely]]
      push({.flow = flow, .kind = SampleKind::kEnd});
  }

  // For one reader at a time. Appends a bounded amount, and says whether there is more.
  bool take(SampleBatch& batch, Wanted wanted);

 private:
  bool packets_wanted() const { return packets_wanted_.load(std::memory_order_relaxed); }
  void pass_on_verdict(const Flow& flow, const Opening* opening);
  void push(const Sample& sample) { counters_.samples_lost += !samples_.push(sample); }

  WorkerCounters& counters_;
  std::optional<WindowSpec> shadow_window_;
  std::atomic<bool> packets_wanted_ = false;
  boost::lockfree::spsc_queue<Sample> samples_;
  boost::lockfree::spsc_queue<std::uint8_t> bytes_;
  boost::lockfree::spsc_queue<ShadowTrial> trials_;
};

}  // namespace flowsieve
